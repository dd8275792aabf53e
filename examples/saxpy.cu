// nvcc -cubin -arch=sm_90 saxpy.cu -o saxpy.co
// hipcc --genco --offload-arch=gfx950 -include hip/hip_runtime.h saxpy.cu -o saxpy.co
extern "C" __global__ void saxpy(const float *x, const float *y, float *out, float alpha, int n) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < n) out[at] = alpha * x[at] + y[at];
}

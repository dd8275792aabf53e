// A libamdhip64 for the tests. It is compiled against AMD's own header, and hands each call to stand_in.py.
#define __HIP_PLATFORM_AMD__
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int flopwatch_stand_in = 1;
int (*handler)(const char *name, long *arguments);

extern int PyGILState_Ensure(void), PyRun_SimpleStringFlags(const char *, void *);
extern void PyGILState_Release(int);

static hipError_t forward(const char *name, long *arguments) {
  if (!handler) {
    int state = PyGILState_Ensure();
    PyRun_SimpleStringFlags("stand_in = {}; exec(open('" SCRIPT "').read(), stand_in)", NULL);
    PyGILState_Release(state);
  }
  return handler(name, arguments);
}

#define FORWARD(...) { return forward(__func__, (long[12]){__VA_ARGS__}); }
#define P(pointer) (long)pointer

hipError_t hipInit(unsigned flags) FORWARD(flags)
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) FORWARD(P(module), P(image))
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name)
  FORWARD(P(function), P(module), P(name))
hipError_t hipModuleUnload(hipModule_t module) FORWARD(P(module))
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) FORWARD(P(event), flags)
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) FORWARD(P(event), P(stream))
hipError_t hipEventSynchronize(hipEvent_t event) FORWARD(P(event))
hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop) FORWARD(P(ms), P(start), P(stop))
hipError_t hipStreamSynchronize(hipStream_t stream) FORWARD(P(stream))
hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                 unsigned bz, unsigned lds, hipStream_t stream, void **parameters, void **extra)
  FORWARD(P(f), gx, gy, gz, bx, by, bz, lds, P(stream), P(parameters), P(extra))
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                            unsigned by, unsigned bz, unsigned lds, hipStream_t stream, void **parameters)
  FORWARD(P(f), gx, gy, gz, bx, by, bz, lds, P(stream), P(parameters))

hipError_t hipDriverGetVersion(int *version) { *version = HIP_VERSION; return hipSuccess; }
hipError_t hipRuntimeGetVersion(int *version) { return hipDriverGetVersion(version); }
// As an MI355X answers in the image rocm/pytorch of ROCm 7.2.4, whose table of names lacks it.
hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
  snprintf(name, size, "%s", getenv("STAND_IN_NAME") ?: "AMD Radeon Graphics");
  return hipSuccess;
}
hipError_t hipDeviceGetPCIBusId(char *address, int size, int device) {
  return forward(__func__, (long[12]){P(address), size});
}
hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
  if (attribute == hipDeviceAttributePciChipId) {
    *value = strtol(getenv("STAND_IN_PCI_ID") ?: "75a3", NULL, 16);
    return *value ? hipSuccess : hipErrorInvalidValue;
  }
  *value = 256;
  return attribute == hipDeviceAttributeMultiprocessorCount ? hipSuccess : hipErrorInvalidValue;
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  *properties = (hipDeviceProp_t){
      .gcnArchName = "gfx950:sramecc+:xnack-", .warpSize = 64, .multiProcessorCount = 256, .cooperativeLaunch = 1,
      .sharedMemPerBlock = 160 << 10, .regsPerBlock = 131072, .maxThreadsPerMultiProcessor = 2048};
  return hipSuccess;
}
const char *hipGetErrorString(hipError_t error) {
  return error == hipErrorNoDevice         ? "no ROCm-capable device is detected"
         : error == hipErrorIllegalAddress ? "an illegal memory access was encountered"
         : error == hipErrorNoBinaryForGpu ? "no kernel image is available for execution on the device"
         : error == hipErrorNotFound       ? "named symbol not found"
                                           : "invalid argument";
}

hipError_t hipGetLastError(void) { return hipSuccess; }

// What only Triton's own launcher asks for.
hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *image, unsigned n, hipJitOption *o, void **values) {
  return hipModuleLoadData(module, image);
}
hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t function) {
  *value = attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return hipSuccess;
}
hipError_t hipPointerGetAttribute(void *answer, hipPointer_attribute attribute, hipDeviceptr_t pointer) {
  *(hipDeviceptr_t *)answer = pointer;
  return hipSuccess;
}
hipError_t hipGetProcAddress(const char *name, void **function, int version, uint64_t flags,
                             hipDriverProcAddressQueryResult *status) {
  *function = strcmp(name, "hipGetDeviceProperties") ? dlsym(dlopen(LIBRARY, RTLD_NOW), name) : hipGetDeviceProperties;
  return *function ? hipSuccess : hipErrorNotFound;
}

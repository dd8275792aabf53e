"""Where a pipeline's work is done: on this machine, or on a Dask cluster."""

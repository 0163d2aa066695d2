"""The Python API: the functions of the pipeline, on tensors in memory."""

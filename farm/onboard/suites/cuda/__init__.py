"""The GPU is there, and each CUDA library gives the right answers on it."""

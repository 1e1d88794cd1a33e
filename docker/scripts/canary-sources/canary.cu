extern "C" __global__ void scale(float *values, char step, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = expf(values[i]) * step;
}

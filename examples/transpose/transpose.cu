// A block reads a square along the rows, and writes it along the columns, so both go with the grain of memory.
constexpr unsigned SIDE = 32;

extern "C" __global__ void transpose(const float* from, float* to, size_t rows, size_t columns) {
  // The spare column puts each row in another bank.
  __shared__ float square[SIDE][SIDE + 1];
  const size_t top = size_t(blockIdx.y) * SIDE, left = size_t(blockIdx.x) * SIDE, x = threadIdx.x;
  for (unsigned y = threadIdx.y; y < SIDE; y += blockDim.y)
    if (top + y < rows && left + x < columns) square[y][x] = from[(top + y) * columns + left + x];
  __syncthreads();
  for (unsigned y = threadIdx.y; y < SIDE; y += blockDim.y)
    if (left + y < columns && top + x < rows) to[(left + y) * rows + top + x] = square[x][y];
}

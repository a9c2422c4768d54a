// A fake libcuda: the calls that accrt makes, with the real one's checks of their arguments. Work is done at once.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <vector>

#include "grid.h"
#include "memory.h"

namespace {

#define ERRORS(EACH)                                                                                       \
  EACH(INVALID_VALUE, 1) EACH(OUT_OF_MEMORY, 2) EACH(STUB_LIBRARY, 34) EACH(NO_DEVICE, 100)                \
  EACH(INVALID_DEVICE, 101) EACH(INVALID_IMAGE, 200) EACH(INVALID_CONTEXT, 201) EACH(NO_BINARY_FOR_GPU, 209) \
  EACH(INVALID_HANDLE, 400) EACH(NOT_FOUND, 500) EACH(NOT_READY, 600) EACH(ILLEGAL_ADDRESS, 700)           \
  EACH(NOT_SUPPORTED, 801)
#define DECLARE(name, number) name = number,
#define NAME(name, number) case name: return *text = "CUDA_ERROR_" #name, SUCCESS;

enum Status { SUCCESS = 0, ERRORS(DECLARE) };

enum Attribute {
  MULTIPROCESSOR_COUNT = 16,
  MEMORY_KILOHERTZ = 36,
  MEMORY_BUS_BITS = 37,
  CAPABILITY_MAJOR = 75,
  CAPABILITY_MINOR = 76,
  SHARED_BYTES = 81,
  CONCURRENT_MANAGED_ACCESS = 89,
  BLOCK_SHARED_BYTES = 97,
  MEMORY_POOLS = 115,
};
constexpr int FIXED_SHARED_BYTES = 1, LOCAL_BYTES = 3, REGISTERS = 4, MAX_DYNAMIC_SHARED_BYTES = 8;

using Handle = void*;

// The number of kernels that had run when it was recorded.
using Event = size_t;

struct Geometry {
  shim::Dim3 grid, block;
  unsigned dynamic_shared_bytes;
};

// A launch, with its own copy of the parameters.
struct Node {
  const shim::Kernel* kernel;
  Geometry geometry;
  std::vector<std::string> parameters;
};

// A node's handle is its position, counted from one.
using Graph = std::vector<Node>;

struct Stream {
  Graph* recording = nullptr;
  size_t latest = 0;
};

struct LaunchConfig {
  Geometry geometry;
  Stream* stream;
  // The only one that accrt gives lets the kernel overlap the last.
  const void* attributes = nullptr;
  unsigned attribute_count = 0;
};

struct NodeConfig {
  shim::Kernel* kernel;
  Geometry geometry;
  void** parameters;
};

struct Side {
  size_t x, y;
  int memory_type;
  char *host, *device;
  Handle array;
  size_t pitch;

  char* row(size_t at) const { return (memory_type == 1 ? host : device) + (y + at) * pitch + x; }
};

struct Copy2D {
  Side source, target;
  size_t width, height;
};

size_t knob(const char* name, size_t usual) {
  const char* text = std::getenv(name);
  return text ? std::strtoull(text, nullptr, 10) : usual;
}

const int DEVICES = knob("SHIM_DEVICES", 1);
const int DRIVER_VERSION = knob("SHIM_DRIVER_VERSION", 13000);
// Old enough that kernels use no inline PTX.
const unsigned ARCHITECTURE = knob("SHIM_ARCHITECTURE", 75);
const size_t CAPACITY = knob("SHIM_MEMORY", size_t(4) << 30);
const bool IS_BUSY = knob("SHIM_BUSY", 0);
const bool IS_VIRTUAL = knob("SHIM_VIRTUAL", 0);
const size_t FATAL_KERNEL = knob("SHIM_FATAL_KERNEL", -1), REFUSED_LAUNCH = knob("SHIM_REFUSED_LAUNCH", -1);
// Few, so that small tests reach the tilings meant for loops that fill the GPU.
constexpr int MULTIPROCESSORS = 2, THREADS_PER_MULTIPROCESSOR = 1024;

// Contexts and pools have no state, so they all have this handle.
char token;
thread_local Handle current_context;
std::mutex lock;
std::atomic<size_t> kernels_run;

void log_call(const std::string& line) {
  if (const char* path = std::getenv("SHIM_CALL_LOG")) std::ofstream(path, std::ios::app) << line + '\n';
}

template <class Work> Status in_context(Work work) {
  const std::lock_guard guard(lock);
  if (kernels_run >= FATAL_KERNEL) return ILLEGAL_ADDRESS;
  return current_context ? work() : INVALID_CONTEXT;
}

Status give_token(Handle* handle) { return in_context([&] { return *handle = &token, SUCCESS; }); }

template <class Work> Status on_device_range(const char* start, size_t bytes, Work work) {
  return in_context([&] { return shim::is_allocated(start, bytes) ? (work(), SUCCESS) : INVALID_VALUE; });
}

Handle open_shared_object(const void* bytes, size_t size) {
  // The loader knows a library by its path, so no path may come twice.
  static unsigned count;
  const char* folder = std::getenv("TMPDIR");
  std::string path = std::string(folder ? folder : "/tmp") + "/accrt-shim-" + std::to_string(count++) + "-XXXXXX";
  const int file = mkstemp(path.data());
  const Handle module = write(file, bytes, size) == ssize_t(size) ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  close(file), unlink(path.c_str());
  return module;
}

// A side of zero wraps round, and so is refused too.
bool fits(shim::Dim3 size, shim::Dim3 most) {
  return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
}

Status describe(Node& node, const shim::Kernel* kernel, Geometry geometry, void** parameters) {
  const auto [grid, block, dynamic_shared_bytes] = geometry;
  const bool is_valid = fits(grid, {0x7fffffff, 0xffff, 0xffff}) && fits(block, {1024, 1024, 64}) &&
                        block.x * block.y * block.z <= std::min(kernel->entry->max_threads, shim::MAX_BLOCK_THREADS);
  if (grid.x % kernel->entry->cluster != 0) return INVALID_VALUE;
  if (!is_valid || dynamic_shared_bytes > kernel->max_dynamic_shared_bytes) return INVALID_VALUE;
  node = {kernel, geometry, {}};
  for (const unsigned* bytes = kernel->entry->parameter_bytes; *bytes != 0; bytes++)
    node.parameters.emplace_back(static_cast<const char*>(*parameters++), *bytes);
  return SUCCESS;
}

void run(Node& node) {
  std::vector<void*> places;
  for (std::string& parameter : node.parameters) places.push_back(parameter.data());
  const auto [grid, block, dynamic_shared_bytes] = node.geometry;
  shim::run_grid(*node.kernel, grid, block, dynamic_shared_bytes, places.data());
  kernels_run++;
  log_call("run " + node.kernel->name);
}

}  // namespace

extern "C" {

// ---- Devices

Status cuInit(unsigned) { return DEVICES > 0 ? SUCCESS : NO_DEVICE; }
Status cuDriverGetVersion(int* version) { return *version = DRIVER_VERSION, DRIVER_VERSION ? SUCCESS : STUB_LIBRARY; }
Status cuGetErrorString(Status, const char** text) { return *text = "the shim refused the call", SUCCESS; }

Status cuGetErrorName(Status status, const char** text) {
  switch (status) {
    ERRORS(NAME)
    default: return INVALID_VALUE;
  }
}

Status cuDeviceGetCount(int* count) { return *count = DEVICES, SUCCESS; }
Status cuDeviceGet(int* device, int number) { return *device = number, number < DEVICES ? SUCCESS : INVALID_DEVICE; }
Status cuDeviceGetName(char* name, int size, int gpu) { return snprintf(name, size, "shim GPU %d", gpu), SUCCESS; }

Status cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = CAPACITY, SUCCESS; }

Status cuDeviceGetAttribute(int* value, int attribute, int) {
  switch (attribute) {
    case MULTIPROCESSOR_COUNT: return *value = MULTIPROCESSORS, SUCCESS;
    case MEMORY_KILOHERTZ: return *value = 500, SUCCESS;
    case MEMORY_BUS_BITS: return *value = 800, SUCCESS;
    case CAPABILITY_MAJOR: return *value = ARCHITECTURE / 10, SUCCESS;
    case CAPABILITY_MINOR: return *value = ARCHITECTURE % 10, SUCCESS;
    case CONCURRENT_MANAGED_ACCESS:
    case MEMORY_POOLS: return *value = !IS_VIRTUAL, SUCCESS;
    case SHARED_BYTES:
    case BLOCK_SHARED_BYTES: return *value = shim::MAX_SHARED_BYTES, SUCCESS;
    default: return INVALID_VALUE;
  }
}

Status cuDevicePrimaryCtxRetain(Handle* context, int) { return *context = &token, SUCCESS; }
Status cuCtxSetCurrent(Handle context) { return current_context = context, SUCCESS; }
Status cuCtxSynchronize() { return in_context([] { return SUCCESS; }); }

// ---- Streams and events

Status cuStreamCreate(Stream** stream, unsigned) { return in_context([&] { return *stream = new Stream, SUCCESS; }); }
Status cuStreamDestroy_v2(Stream* stream) { return delete stream, SUCCESS; }
Status cuStreamQuery(Handle) { return in_context([] { return IS_BUSY ? NOT_READY : SUCCESS; }); }
Status cuStreamSynchronize(Handle) { return in_context([] { return SUCCESS; }); }
Status cuEventCreate(Event** event, unsigned) { return in_context([&] { return *event = new Event, SUCCESS; }); }
Status cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }
Status cuEventRecord(Event* event, Handle) { return in_context([&] { return *event = kernels_run, SUCCESS; }); }
Status cuEventSynchronize(Event*) { return kernels_run >= FATAL_KERNEL ? ILLEGAL_ADDRESS : SUCCESS; }
Status cuEventQuery(Event* event) { return cuEventSynchronize(event); }

// Every kernel takes a millisecond, so that tuning comes to the same choice in every run.
Status cuEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
  log_call("time");
  return *milliseconds = *end - *start, SUCCESS;
}

// ---- Memory

Status cuMemPoolCreate(Handle* pool, const void*) {
  log_call("pool");
  return IS_VIRTUAL ? NOT_SUPPORTED : give_token(pool);
}
Status cuMemPoolSetAttribute(Handle, int, void*) { return SUCCESS; }
Status cuMemPoolTrimTo(Handle, size_t) { return SUCCESS; }

Status cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&] { return *free = CAPACITY - shim::bytes_allocated(), *total = CAPACITY, SUCCESS; });
}

Status cuMemAlloc_v2(char** start, size_t bytes) {
  if (bytes == 0) return INVALID_VALUE;
  return in_context([&] { return (*start = shim::allocate(bytes, CAPACITY)) ? SUCCESS : OUT_OF_MEMORY; });
}

Status cuMemAllocFromPoolAsync(char** start, size_t bytes, Handle, Handle) { return cuMemAlloc_v2(start, bytes); }
// Kernels can write it, so it is guarded like device memory.
Status cuMemHostAlloc(char** start, size_t bytes, unsigned) {
  return in_context([&] { return (*start = shim::allocate_pinned(bytes)) ? SUCCESS : OUT_OF_MEMORY; });
}

Status cuMemAllocManaged(char** start, size_t bytes, unsigned) {
  return IS_VIRTUAL ? NOT_SUPPORTED : cuMemAlloc_v2(start, bytes);
}

Status cuMemFree_v2(char* start) {
  return in_context([&] { return shim::release(start) ? SUCCESS : INVALID_VALUE; });
}

Status cuMemFreeAsync(char* start, Handle) { return IS_VIRTUAL ? NOT_SUPPORTED : cuMemFree_v2(start); }
Status cuMemFreeHost(char* start) { return cuMemFree_v2(start); }

Status cuMemcpyHtoDAsync_v2(char* target, const void* source, size_t bytes, Handle) {
  return on_device_range(target, bytes, [&] { std::memcpy(target, source, bytes); });
}

Status cuMemcpyDtoHAsync_v2(void* target, const char* source, size_t bytes, Handle) {
  return on_device_range(source, bytes, [&] { std::memcpy(target, source, bytes); });
}

Status cuMemcpyDtoDAsync_v2(char* target, const char* source, size_t bytes, Handle) {
  if (size_t(std::abs(target - source)) < bytes || on_device_range(source, bytes, [] {})) return INVALID_VALUE;
  return on_device_range(target, bytes, [&] { std::memcpy(target, source, bytes); });
}

// Both sides must be allocations, as accrt gives it only pinned memory.
Status cuMemcpy2DAsync_v2(const Copy2D* copy, Handle) {
  const auto& [source, target, width, height] = *copy;
  for (const Side& side : {source, target})
    if (side.pitch < width || on_device_range(side.row(0), (height - 1) * side.pitch + width, [] {})) return INVALID_VALUE;
  for (size_t at = 0; at < height; at++) std::memcpy(target.row(at), source.row(at), width);
  return SUCCESS;
}

Status cuMemsetD8Async(char* target, unsigned char value, size_t bytes, Handle) {
  return on_device_range(target, bytes, [&] { std::memset(target, value, bytes); });
}

// ---- Kernels

Status cuModuleLoadData(Handle* module, const shim::ImageHeader* image) {
  if (image->stamp != SHIM_STAMP || image->release > DRIVER_VERSION / 1000) return INVALID_IMAGE;
  const bool is_of_family = image->is_portable || image->architecture / 10 == ARCHITECTURE / 10;
  if (!is_of_family || image->architecture > ARCHITECTURE) return NO_BINARY_FOR_GPU;
  return in_context([&] { return (*module = open_shared_object(image + 1, image->bytes)) ? SUCCESS : INVALID_IMAGE; });
}

Status cuModuleUnload(Handle module) { return dlclose(module) == 0 ? SUCCESS : INVALID_HANDLE; }

Status cuModuleGetFunction(shim::Kernel** kernel, Handle module, const char* name) {
  const void* entry = dlsym(module, (std::string("shim_entry_") + name).c_str());
  if (!entry) return NOT_FOUND;
  log_call(std::string("load ") + name);
  const bool threads_meet = dlsym(module, "shim_threads_meet");
  return *kernel = new shim::Kernel{name, static_cast<const shim::Entry*>(entry), threads_meet}, SUCCESS;
}

Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, shim::Kernel*, int block_threads, size_t) {
  return *blocks = THREADS_PER_MULTIPROCESSOR / block_threads, SUCCESS;
}

Status cuOccupancyMaxActiveClusters(int* clusters, shim::Kernel*, const LaunchConfig*) { return *clusters = 2, SUCCESS; }

Status cuFuncGetAttribute(int* value, int attribute, shim::Kernel*) {
  if (attribute != FIXED_SHARED_BYTES && attribute != LOCAL_BYTES && attribute != REGISTERS) return INVALID_VALUE;
  return *value = attribute == REGISTERS ? 32 : 0, SUCCESS;
}

Status cuFuncGetParamInfo(shim::Kernel* kernel, size_t index, size_t*, size_t* bytes) {
  const unsigned* sizes = kernel->entry->parameter_bytes;
  if (std::find(sizes, sizes + index + 1, 0u) <= sizes + index) return INVALID_VALUE;
  return *bytes = sizes[index], SUCCESS;
}

Status cuFuncSetAttribute(shim::Kernel* kernel, int attribute, unsigned value) {
  if (attribute != MAX_DYNAMIC_SHARED_BYTES || value > shim::MAX_SHARED_BYTES) return INVALID_VALUE;
  return kernel->max_dynamic_shared_bytes = value, SUCCESS;
}

Status cuLaunchKernelEx(const LaunchConfig* config, shim::Kernel* kernel, void** parameters, void**) {
  Node node;
  if (const Status refusal = describe(node, kernel, config->geometry, parameters)) return refusal;
  static std::atomic<size_t> launches;
  if (launches++ == REFUSED_LAUNCH) return OUT_OF_MEMORY;
  Graph* recording = config->stream ? config->stream->recording : nullptr;
  if (config->attribute_count > 0 && (ARCHITECTURE < 90 || (recording && DRIVER_VERSION < 12030))) return NOT_SUPPORTED;
  return in_context([&] { return recording ? recording->push_back(node) : run(node), SUCCESS; });
}

Status cuLaunchKernel(shim::Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                      unsigned z, unsigned shared_bytes, Stream* stream, void** parameters, void**) {
  const LaunchConfig config{{{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes}, stream};
  return cuLaunchKernelEx(&config, kernel, parameters, nullptr);
}

// ---- Graphs

Status cuStreamBeginCapture_v2(Stream* stream, int) { return stream->recording = new Graph, SUCCESS; }

Status cuStreamGetCaptureInfo_v2(Stream* stream, int*, void*, void*, const size_t** latest, size_t* count) {
  stream->latest = stream->recording->size();
  return *latest = &stream->latest, *count = stream->latest > 0, SUCCESS;
}

Status cuStreamEndCapture(Stream* stream, Graph** graph) {
  return *graph = stream->recording, stream->recording = nullptr, SUCCESS;
}

Status cuGraphInstantiateWithFlags(Graph** executable, const Graph* graph, unsigned long long) {
  return in_context([&] { return *executable = new Graph(*graph), SUCCESS; });
}

Status cuGraphExecKernelNodeSetParams_v2(Graph* executable, size_t node, const NodeConfig* config) {
  if (node - 1 >= executable->size()) return INVALID_HANDLE;
  return describe((*executable)[node - 1], config->kernel, config->geometry, config->parameters);
}

Status cuGraphLaunch(Graph* executable, Handle) {
  return in_context([&] { return std::for_each(executable->begin(), executable->end(), run), SUCCESS; });
}

Status cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphExecDestroy(Graph* executable) { return delete executable, SUCCESS; }
}

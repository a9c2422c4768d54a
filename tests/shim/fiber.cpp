// ucontext only starts a fiber. It makes a system call at every switch, and a reduction switches thousands of times
// a block, so the switches are the compiler's own setjmp and longjmp.

#include "fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <cstdlib>

namespace shim {
namespace {

// CUDA's limit on a thread's local memory.
constexpr size_t STACK = 512 << 10;
constexpr size_t GUARD = 64 << 10;

void* scheduler[5];
Fiber *running, *idle;

// The built-in longjmp may not be in the same function as its setjmp.
[[gnu::noipa]] void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] void transfer(void** from, void** to) {
  if (__builtin_setjmp(from) == 0) jump(to);
}

}  // namespace

Fiber::Fiber() {
  void* stack = mmap(nullptr, GUARD + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, GUARD, PROT_NONE) != 0) std::abort();
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stack, 0, GUARD + STACK};
  context.uc_link = nullptr;
  makecontext(&context, serve, 0);
  running = this;
  if (__builtin_setjmp(scheduler) == 0) setcontext(&context);
}

void Fiber::serve() {
  for (;;) {
    suspend();
    running->task();
    running->task = nullptr;
  }
}

Fiber* Fiber::take(void (*task)()) {
  Fiber* fiber = idle ? idle : new Fiber;
  idle = fiber->next_idle;
  fiber->task = task;
  return fiber;
}

bool Fiber::resume() {
  running = this;
  transfer(scheduler, registers);
  if (task) return false;
  next_idle = idle, idle = this;
  return true;
}

void Fiber::suspend() { transfer(running->registers, scheduler); }

}  // namespace shim

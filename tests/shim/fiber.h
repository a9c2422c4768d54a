// A stack on which a GPU thread can be put aside while it waits for others.
#pragma once

namespace shim {

class Fiber {
 public:
  // An idle fiber, which will run `task` when it is resumed.
  static Fiber* take(void (*task)());
  // Returns when the task suspends, or, with true, when it is over. The fiber is then idle again.
  bool resume();
  // Called by the task.
  static void suspend();

 private:
  Fiber();
  static void serve();

  void* registers[5];
  void (*task)() = nullptr;
  Fiber* next_idle = nullptr;
};

}  // namespace shim

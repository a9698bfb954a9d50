#pragma once

#include "tests/fuzz/target.h"
#include "tests/render/checks.h"

namespace ctxvc::testing::fuzz {

// A target with a real engine. Inputs share it, since opening one takes longer than a thousand.
class EngineTarget : public Target, protected RenderTest {
 protected:
  // Gives `kContext` a policy, facts, a merge, a tag, a note, an erasure and a hidden text.
  void write_history();
  void drop_all();

 private:
  void TestBody() override {}

  size_t drops_ = 0;
};

}  // namespace ctxvc::testing::fuzz

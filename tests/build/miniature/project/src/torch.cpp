#include <answer.h>
#if __has_include("generated.h")
#include "generated.h"
#endif

// char is unsigned on arm64 and signed on x86.
extern "C" int signed_answer() { return static_cast<char>(-1) < 0 ? -answer() : answer(); }

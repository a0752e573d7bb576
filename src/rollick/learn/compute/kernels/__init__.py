"""Machine code for a tape's operations, which LLVM compiles for this processor at first use."""

package cpython

// #include "glue.h"
import "C"

// Drop implements codec.Owner.
func (in *interpreter) Drop(...uint64) {}

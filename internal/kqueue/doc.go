// Package kqueue watches for the end of a process on macOS.
package kqueue

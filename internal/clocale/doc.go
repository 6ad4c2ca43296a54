// Package clocale asks the C library about LC_CTYPE locales, and never changes
// the process's own.
package clocale

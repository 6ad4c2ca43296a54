package pyfind

import "strings"

const (
	maxOutput    = 64 << 10
	maxComplaint = 200
)

// tail keeps the end of a candidate's output, which may be endless.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}

// complaint picks the line of stderr that best says why a candidate failed:
// Python's own error, which follows a dump or a traceback, or else the first.
func complaint(stderr string) string {
	var best string
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "Fatal Python error") {
			best = line
			break
		}
		if best == "" || strings.Contains(line, "Error: ") {
			best = line
		}
	}
	return strings.ToValidUTF8(best[:min(len(best), maxComplaint)], "")
}

package preconfig

import "strings"

// options are the parts of a command line that bear on the pre-configuration.
type options struct {
	ignoreEnvironment, isolate bool
	x                          []string
}

// findX returns the first -X option of that name, with its value if it has one.
func (o options) findX(name string) (option string, ok bool) {
	for _, option := range o.x {
		if key, _, _ := strings.Cut(option, "="); key == name {
			return option, true
		}
	}
	return "", false
}

// scan reads options up to the program to run. It rejects nothing, because CPython
// reports a wrong command line only at a later stage.
func scan(argv []string) (o options) {
	for i := 1; i < len(argv); i++ {
		letters, ok := strings.CutPrefix(argv[i], "-")
		if !ok || letters == "" {
			return o
		}
		for letters != "" {
			letter := letters[0]
			letters = letters[1:]
			switch letter {
			case 'c', 'm':
				return o
			case 'E':
				o.ignoreEnvironment = true
			case 'I':
				o.isolate = true
			case 'W', 'X':
				value := letters
				letters = ""
				if value == "" {
					if i++; i == len(argv) {
						return o
					}
					value = argv[i]
				}
				if letter == 'X' {
					o.x = append(o.x, value)
				}
			case '-':
				// CPython reads an unknown long option as more letters. That is also
				// right for --version and the --help family, in which no letter counts.
				switch letters {
				case "":
					return o
				case "check-hash-based-pycs":
					letters = ""
					i++
				}
			}
		}
	}
	return o
}

package codec

import (
	"math"
	"strings"
)

// CheckForeign checks arguments that another machine has encoded, because the
// engine believes whatever a buffer says. They may have only copies, and instances
// of the classes that allow accepts. It returns allow's error as it is.
func CheckForeign(args []byte, allow func(function string) error) error {
	c := checker{reader: newReader(args), allow: allow}
	err := c.arguments(0)
	if c.refusal != nil {
		return c.refusal
	}
	if err == nil && c.at != len(args) {
		err = malformed()
	}
	return err.rooted("the arguments")
}

type checker struct {
	reader
	allow   func(string) error
	refusal error
}

func (c *checker) arguments(depth int) *pathError {
	var h header
	if err := c.next(&h); err != nil || (h.tag != tagTuple && h.tag != tagArgs) {
		return malformed()
	}
	if err := c.values(h.word&math.MaxUint32, depth); err != nil {
		return err
	}
	given := map[string]bool{}
	for range h.word >> 32 {
		name, err := c.text()
		if err != nil || given[name] {
			return malformed()
		}
		given[name] = true
		if err := c.values(1, depth); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) text() (string, *pathError) {
	var h header
	if err := c.next(&h); err != nil || h.tag != tagStr {
		return "", malformed()
	}
	return string(h.body), nil
}

func (c *checker) values(n uint64, depth int) (err *pathError) {
	if depth > MaxDepth {
		return tooDeep()
	}
	for h := (header{}); n > 0 && err == nil; n-- {
		if err := c.next(&h); err != nil {
			return err
		}
		switch h.tag {
		case tagNone, tagBool, tagInt, tagFloat, tagBigInt, tagStr, tagBytes, tagRare:
		case tagArray:
			_, err = h.parseArray()
		case tagList, tagTuple, tagSet, tagFrozenSet, tagDict, tagTable:
			if h.tag == tagTable && h.word>>32 == 0 { // its rows would take no bytes
				return malformed()
			}
			err = c.values(h.children(), depth+1)
		case tagCall:
			if h.word != 0 {
				return malformed()
			}
			if err = c.class(); err == nil {
				err = c.arguments(depth + 1)
			}
		default:
			err = failf("they have more than copies")
		}
	}
	return err
}

// class reads what appendGlobal wrote.
func (c *checker) class() *pathError {
	var h, module header
	if c.next(&h) != nil || h.tag != tagGlobal || h.word < 2 || h.word > MaxNameParts ||
		c.next(&module) != nil || (module.tag != tagNone && module.tag != tagStr) {
		return malformed()
	}
	parts := make([]string, h.word-1)
	for i := range parts {
		var err *pathError
		if parts[i], err = c.text(); err != nil || strings.ContainsAny(parts[i], ".:") {
			return malformed()
		}
	}
	name := strings.Join(parts, ".")
	if module.tag == tagStr {
		name = string(module.body) + ":" + name
	}
	c.refusal = c.allow(name)
	return failure(c.refusal)
}

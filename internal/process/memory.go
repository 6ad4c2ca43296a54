package process

// Memory implements engine.Weigher with the child's resident size.
func (c *Child) Memory() int64 {
	if c.life.Err() != nil { // its id may be another's
		return -1
	}
	return resident(c.cmd.Process.Pid)
}

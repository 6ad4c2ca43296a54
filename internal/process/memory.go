package process

// Memory implements engine.Weigher with the child's resident size.
func (c *Child) Memory() int64 {
	if !measuresMemory || c.life.Err() != nil { // by then its id may be another's
		return -1
	}
	return resident(c.cmd.Process.Pid)
}

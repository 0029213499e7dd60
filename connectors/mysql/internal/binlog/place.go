package binlog

// place gives the event its position, and returns that of the next one.
//
// A header has the lower 32 bits of the event's end. The upper ones follow from
// the log only going forward, also where the server leaves events out.
func (s *Stream) place(raw []byte) (Position, error) {
	e, next := &s.decoder.event, s.at
	typ, end := raw[typeAt], le.Uint32(raw[endAt:])
	size := uint64(le.Uint32(raw[sizeAt:]))
	c := cursor{rest: raw[headerSize:]}
	switch {
	case typ == typeRotate:
		next.Offset, size = c.uint(8), 0
		next.File = string(c.rest)
	case typ == typeHeartbeat2:
		const last, file, offset = 0, 1, 2
		here := false
		for size = 0; len(c.rest) > 0; {
			field := c.packed()
			if field == last {
				break
			}
			if value := (cursor{rest: c.take(c.packed())}); field == file {
				here = string(value.rest) == next.File
			} else if field == offset && here {
				next.Offset = max(next.Offset, value.packed())
			}
		}
	case typ == typeHeartbeat && end == 0 && len(c.rest) == 8+len(next.File): // MariaDB, past 4 GiB
		if offset := c.uint(8); string(c.rest) == next.File {
			next.Offset = max(next.Offset, offset)
		}
		size = 0
	case typ == typeHeartbeat || le.Uint16(raw[flagsAt:])&flagArtificial != 0:
		here := typ != typeHeartbeat || string(c.rest) == next.File
		if ahead := int32(end - uint32(next.Offset)); here && end != 0 && ahead > 0 {
			next.Offset += uint64(ahead)
		}
		size = 0
	case (typ == typeFormat || typ == typeStartEncryption) && uint64(end) != next.Offset+size:
		size = 0 // from the head of the file, for a dump that starts further on
	case end == 0: // MariaDB from 11.4
		next.Offset += size
	default:
		next.Offset += size
		next.Offset += uint64(end - uint32(next.Offset))
	}
	if c.short {
		return next, errMalformed
	}
	e.File, e.Start, e.End, e.Inner = next.File, next.Offset-size, next.Offset, false
	return next, nil
}

package restapi

import (
	"encoding/json"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/offsets"
)

func (s *Server) getOffsets(c echo.Context) error {
	entries, err := s.worker.Offsets(c.Request().Context(), name(c))
	return answer(c, map[string]any{"offsets": entries}, err)
}

func (s *Server) alterOffsets(c echo.Context) error {
	var body struct {
		Offsets []struct {
			Partition offsets.Partition
			Offset    json.RawMessage
		}
	}
	if err := readBody(c, &body); err != nil {
		return err
	}
	entries := make([]offsets.Entry, len(body.Offsets))
	for i, given := range body.Offsets {
		// Taken for null, an offset that was forgotten would cause a new snapshot.
		if given.Offset == nil {
			return badRequest(`A partition has no "offset"; to remove its offset, write "offset": null`)
		}
		entries[i].Partition = given.Partition
		if err := entries[i].Offset.UnmarshalJSON(given.Offset); err != nil {
			return badRequest("Cannot read the request's body: %v", err)
		}
	}
	return answer(c, offsetsMessage("altered"), s.worker.AlterOffsets(c.Request().Context(), name(c), entries))
}

func (s *Server) resetOffsets(c echo.Context) error {
	return answer(c, offsetsMessage("reset"), s.worker.ResetOffsets(c.Request().Context(), name(c)))
}

// offsetsMessage is Connect's for a connector that leaves its source as it is.
func offsetsMessage(verb string) map[string]string {
	return map[string]string{"message": "The Connect framework-managed offsets for this connector have been " + verb +
		" successfully. However, if this connector manages offsets externally, they will need to be manually " + verb +
		" in the system that the connector uses."}
}

package compat

import (
	"os/exec"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// recordVectors has the real transforms rewrite the records of the vectors in
// package transforms, whose own tests hold spoor to them.
func recordVectors(t *testing.T) {
	const transforms = "../connect/transforms"
	var files []string
	for _, name := range []string{"dates", "debezium", "kafka", "outbox", "unwrap"} {
		files = append(files, transforms+"/testdata/"+name+".txt")
	}
	testbed.RunJava(t, "testdata/Vectors.java", files...)
	if !*live {
		return
	}
	if out, err := exec.Command("go", "test", "-count=1", transforms).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

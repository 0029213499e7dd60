// Worker is a spoor with a processor compiled in, which a connector chooses with
// processor=Redact.
package main

import "github.com/spoorcdc/spoor/cmd"

func main() { cmd.Main(redact{}) }

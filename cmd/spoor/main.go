// Spoor is a Kafka Connect worker with change-data-capture connectors built in.
package main

import "github.com/spoorcdc/spoor/cmd"

func main() { cmd.Main() }

package main

import (
	"fmt"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// transformsShare is the part of its plain rate that spoor must keep.
const transformsShare = 0.85

var transformsArm = arm{name: "transforms", topicSuffix: ".flat", tuning: settings{
	"transforms":                   "unwrap,route",
	"transforms.unwrap.type":       "io.debezium.transforms.ExtractNewRecordState",
	"transforms.route.type":        "org.apache.kafka.connect.transforms.RegexRouter",
	"transforms.route.regex":       `.+\..+\..+`,
	"transforms.route.replacement": "$0.flat",
}}

// transforms sets ExtractNewRecordState with RegexRouter against no transform.
func (b *bench) transforms(t testbed.T, w workload) {
	plain := b.armsAmong(spoorArm)
	if len(plain) == 0 {
		return
	}
	results := b.measure(t, w, append(plain, transformsArm))
	share := rateColumn.advantage(results[transformsArm.name], results[spoorArm])
	fmt.Println("The rate with transforms to that without:", rateColumn.verdict(share, transformsShare))
}

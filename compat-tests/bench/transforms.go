package main

import (
	"fmt"
	"os"
	"slices"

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
	i := slices.IndexFunc(b.arms, func(a arm) bool { return a.name == spoorArm })
	if i < 0 {
		return
	}
	defer func(all []arm) { b.arms = all }(b.arms)
	b.arms = []arm{b.arms[i], transformsArm}
	results := b.run(t, w)
	report(os.Stdout, w, results)
	rate := columns[0]
	share := rate.advantage(results[transformsArm.name], results[spoorArm])
	fmt.Printf("transforms to plain: %s the rate; target %s\n", rate.ratio(share), rate.verdict(share, transformsShare))
}

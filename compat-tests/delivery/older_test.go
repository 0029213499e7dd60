//go:build large

package delivery

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestOnAnOlderBroker(t *testing.T) {
	t.Parallel()
	b := startStrictBroker(t)
	b.downgrade(t)
	b.runExactlyOnce(t, "transaction.version 1", map[string]func(*rig){
		"K2 lost commits": b.loseCommits,
		"K2 refused":      refusals["by the broker"].isSkipped,
		"K3 timed out":    b.timeOut,
		"K4 zombie":       wakeBeside,
		"kill":            killInside,
		"pause":           pauseInside,
	})
}

// downgrade goes back to the transaction protocol of Kafka 3.
func (b *strictBroker) downgrade(t *testing.T) {
	const feature, safeDowngrade = "transaction.version", 2
	client := b.Client(t)
	update := kmsg.NewPtrUpdateFeaturesRequest()
	update.FeatureUpdates = []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: feature, MaxVersionLevel: 1, AllowDowngrade: true, UpgradeType: safeDowngrade}}
	updated, err := update.RequestWith(t.Context(), client)
	if err == nil {
		err = kerr.ErrorForCode(updated.ErrorCode)
	}
	if err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error {
		ask := kmsg.NewPtrApiVersionsRequest()
		ask.ClientSoftwareName, ask.ClientSoftwareVersion = "test", "1"
		versions, err := ask.RequestWith(t.Context(), client)
		if err != nil {
			return err
		}
		for _, f := range versions.FinalizedFeatures {
			if f.Name == feature && f.MaxVersionLevel == 1 {
				return nil
			}
		}
		return fmt.Errorf("the broker's features are %+v", versions.FinalizedFeatures)
	})
}

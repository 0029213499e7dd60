package assembly

import "github.com/spoorcdc/spoor/connect/internal/restproxy"

func init() { Settings.Include(restproxy.Settings) }

func (a *Assembly) proxy() {
	const why = "A REST proxy has no transactions, so delivery through %s is at least once"
	cfg, key := a.Parts.Config, restproxy.URL.Name()
	if restproxy.URL.Get(cfg) == "" {
		return
	}
	if exactlyOnce.Get(cfg) == "required" {
		a.fail(exactlyOnce.Name(), why+"; remove that, or %s=required.", key, exactlyOnce.Name())
	}
	if a.shop.ExactlyOnce {
		a.fail(key, why+", and this worker has exactly.once.source.support=enabled; remove %[1]s, or run the connector on workers that deliver at least once.", key)
	}
	var err error
	if a.Parts.Proxy, err = restproxy.New(cfg); err != nil {
		a.fail(key, "Cannot use %s: %v", key, err)
	}
}

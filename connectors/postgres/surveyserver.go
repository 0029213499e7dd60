package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// checkServer finds what would keep the connector from having a slot and reading it.
func (s *surveyor) checkServer(ctx context.Context) error {
	var level string
	var slots, used int
	err := s.db.QueryRow(ctx, `SELECT pg_catalog.current_setting('wal_level'), pg_catalog.current_setting('max_replication_slots')::int,
		(SELECT count(*) FROM pg_catalog.pg_replication_slots)`).Scan(&level, &slots, &used)
	if err != nil {
		return err
	}
	const restart = "Have a superuser run this, and restart the server"
	if level != "logical" {
		s.found.Fail(tabular.Finding{Code: "server-setting", Message: "The server's wal_level is " + level + ", so its log lacks the rows", Cure: restart, SQL: "ALTER SYSTEM SET wal_level = logical;"})
	}
	if s.catalog.standby && s.catalog.version < 160000 {
		s.found.Fail(tabular.Finding{Code: "server-setting", Setting: hostname.Name(), Message: "The server is a standby, which can decode its log only from version 16", Cure: "Connect to the primary"})
	}
	switch err := s.found.Dial(ctx, s.openReplication); {
	case hasCode(err, codeInsufficientPrivilege):
		s.found.Fail(tabular.Finding{Code: "right", Setting: user.Name(), Message: "The user may not replicate",
			Cure: "Have a superuser run this; on Amazon RDS, grant rds_replication", SQL: "ALTER ROLE " + s.role() + " REPLICATION;"})
	case err != nil:
		s.found.Fail(tabular.Finding{Code: "server-setting", Message: "Cannot open a replication connection: " + err.Error(), Cure: "Raise max_wal_senders if all are in use, and connect past any pooler"})
	}
	s.closeReplication()
	f := tabular.Finding{Code: "slot", Setting: slotName.Name()}
	switch slot, err := s.readSlot(ctx); {
	case err != nil && (s.db.IsClosed() || ctx.Err() != nil):
		return err
	case err != nil:
		f.Message = "The " + err.Error()
		s.found.Fail(f)
	case slot == nil && used >= slots:
		f.Message, f.Cure, f.SQL = fmt.Sprintf("All %d replication slots are taken", slots), "Drop one that is not needed. Or have a superuser run this, and restart the server", fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;", slots+5)
		s.found.Fail(f)
	case slot != nil && slot.lost:
		f.Message, f.Cure = "The server has invalidated replication slot "+slotName.Get(s.cfg)+", so a connector with an offset cannot go on", gapCure
		s.found.Warn(f)
	case slot != nil && slot.holder != 0:
		f.Message, f.Cure = fmt.Sprintf("Replication slot %s is in use by process %d", slotName.Get(s.cfg), slot.holder), "Unless that is this connector, give each a slot.name of its own"
		s.found.Warn(f)
	}
	return s.checkTrigger(ctx)
}

func (s *surveyor) checkTrigger(ctx context.Context) error {
	if !capture.DDLEvents.Get(s.cfg) {
		return nil
	}
	if strings.EqualFold(s.cfg.Raw()["trail.mode"], "off") {
		s.found.Warn(tabular.Finding{Code: "ddl-without-state", Setting: "trail.mode", Cure: "Remove trail.mode=off",
			Message: "Without a trail the definitions are not stored, so DDL gives no event if it runs while the connector is stopped"})
	}
	has, err := s.catalog.hasTrigger(ctx)
	if !has && err == nil && s.catalog.version >= 140000 && capture.DDLStatements.Get(s.cfg) {
		s.found.Warn(tabular.Finding{Code: "ddl-without-trigger", Setting: capture.DDLEvents.Name(), SQL: triggerScript,
			Message: "The event trigger is not installed, so DDL events have no statements, and the places at which they are noticed",
			Cure:    "Have a superuser run this, or set " + capture.DDLStatements.Name() + "=false"})
	}
	return err
}

func (s *surveyor) checkPublication(ctx context.Context, tables tableList, access map[uint32]access) error {
	mode := publicationMode.Get(s.cfg)
	f := tabular.Finding{Code: "publication", Setting: publicationMode.Name()}
	if !s.traits.exists {
		return s.checkNewPublication(ctx, tables, access)
	}
	needsIdentity := s.traits.actions[1] || s.traits.actions[2]
	if needsIdentity {
		s.checkPublishable(tables.all, filter(tables.captured, isPublished), s.found.Warn)
	}
	if capture.DDLEvents.Get(s.cfg) && !s.traits.actions[3] {
		s.found.Warn(tabular.Finding{Code: "truncates-skipped", Setting: publicationName.Name(), Message: "Publication " + s.publication + " leaves truncates out, so they give no DDL event",
			SQL: "ALTER PUBLICATION " + quoteName(s.publication) + " SET (publish = 'insert, update, delete, truncate');"})
	}
	covered := relatives(tables.all, tables.captured, isPublished)
	missing := filter(tables.captured, func(t *catalogTable) bool { return t.publishable && !t.published && !covered[t.oid] })
	add := "ALTER PUBLICATION " + quoteName(s.publication) + " ADD TABLE " + list(missing) + ";"
	switch {
	case mode != "filtered" || s.catalog.standby:
		if err := s.checkCoverage(tables); err != nil {
			if f.Setting, f.Message = publicationName.Name(), "The "+err.Error(); len(missing) > 0 && !s.traits.forAll {
				f.SQL = add
			}
			s.found.Fail(f)
		}
	case s.traits.forAll:
		f.Message, f.Cure = "Publication "+s.publication+" is for all tables, so the mode filtered cannot narrow it", "Set the mode to all_tables, or use another publication.name"
		s.found.Fail(f)
	case len(missing) > 0:
		if needsIdentity {
			s.checkPublishable(tables.all, missing, s.found.Fail)
		}
		var owns bool
		if err := s.db.QueryRow(ctx, `SELECT pg_catalog.pg_has_role(pubowner, 'USAGE') FROM pg_catalog.pg_publication WHERE pubname = $1`, s.publication).Scan(&owns); err != nil {
			return err
		} else if !owns || !ownsAll(missing, access) {
			f.Message, f.Cure, f.SQL = "The user may not add to publication "+s.publication+" the tables that it lacks: "+excerpt(missing), "Have a superuser run this", add
			s.found.Fail(f)
		}
	}
	return s.checkActions(ctx)
}

func ownsAll(tables []*catalogTable, access map[uint32]access) bool {
	return !slices.ContainsFunc(tables, func(t *catalogTable) bool { return !access[t.oid].owns })
}

func (s *surveyor) checkNewPublication(ctx context.Context, tables tableList, access map[uint32]access) error {
	mode := publicationMode.Get(s.cfg)
	f := tabular.Finding{Code: "publication", Setting: publicationMode.Name()}
	statement, identified, err := s.planPublication(mode, tables)
	if err != nil {
		f.Setting, f.Message = "table.include.list", "The publication cannot be created: "+err.Error()
		s.found.Fail(f)
		return nil
	}
	s.checkPublishable(tables.all, identified, s.found.Fail)
	for _, t := range tables.captured {
		if !t.publishable && t.oid >= firstUserOID {
			s.found.Warn(tabular.Finding{Code: "publication", Table: t.id.String(), Message: "Table " + t.id.String() + " is unlogged, so its changes will not arrive",
				Cure: "Run this, or leave the table out", SQL: "ALTER TABLE " + t.quoted() + " SET LOGGED;"})
		}
	}
	// The managed services let a role of theirs do what takes a superuser.
	var super, creates bool
	err = s.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = current_user AND rolsuper
			OR rolname IN ('rds_superuser', 'cloudsqlsuperuser', 'alloydbsuperuser', 'azure_pg_admin', 'neon_superuser') AND pg_catalog.pg_has_role(oid, 'MEMBER')),
		pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')`).Scan(&super, &creates)
	f.Message, f.Cure, f.SQL = "Publication "+s.publication+" does not exist, and the user may not create it", "Have a superuser run this", statement+";"
	switch {
	case err != nil:
		return err
	case mode == "disabled" || s.catalog.standby:
		f.Message, f.Cure = "Publication "+s.publication+" does not exist, and the connector may not create it", "Run this on the primary"
	case super || creates && (mode == "no_tables" || mode == "filtered" && ownsAll(tables.captured, access)):
		return nil
	case mode == "all_tables":
		f.Cure += ", or set " + publicationMode.Name() + "=filtered for a user that owns the tables"
	}
	s.found.Fail(f)
	return nil
}

// checkPublishable finds the members, and their partitions, whose updates and deletes a publication makes fail.
func (s *surveyor) checkPublishable(all, members []*catalogTable, report func(tabular.Finding)) {
	isMember := map[uint32]bool{}
	for _, m := range members {
		isMember[m.oid] = true
	}
	for _, t := range unidentified(all, isMember) {
		if identity, isSet := s.identityOf(t); !isSet || identity == "d" {
			report(tabular.Finding{Code: "no-identity", Table: t.id.String(), SQL: "ALTER TABLE " + t.quoted() + " REPLICA IDENTITY FULL;",
				Message: "Table " + t.id.String() + " has no replica identity, so UPDATE and DELETE fail on it while it is published",
				Cure:    "Give it a primary key, or run this, or leave it out with " + publicationMode.Name() + "=filtered"})
		}
	}
}

// Package security runs spoor against a real broker that demands TLS, logins and ACLs.
package security

// Package console tests the web console in headless Chromium, as a person uses it: by the
// words on the screen, with the mouse and the keyboard, against real servers.
package console

// Package examples runs the worked examples of docs/rules.md, and of the other pages
// that its test lists, as they stand there.
//
// An example is the fenced blocks under one heading, if one of them is properties. It
// runs on an empty PostgreSQL database, or on the server that a line such as
// <!-- mysql --> or <!-- sqlserver --> names. The word shop stands for the database and
// for topic.prefix. Keys and values are JSON without schemas. The blocks run in order,
// by what follows their opening fence:
//
//	sql             runs each statement that ends a line with ";" on its own, in one session
//	properties      creates the connector, or changes its settings, and waits until it streams
//	text            is all records since the last such block, by topic, partition and offset
//	text compacted  is all that its topics hold once the broker has compacted them
//	text failure    is what the task fails with
//
// A block "properties validated" only notes its settings, and "text report" is what spoor
// validate then prints, but for white space.
//
// A record is its topic, key and value, and any header of spoor's own as name=value. A line
// that starts with a space goes on with the one before, and … stands for any text.
package examples

package catalog

import (
	"strings"

	"github.com/pressly/goose/v3"
)

// A dialect spells the few things on which Postgres and SQLite differ. Statements write them in braces:
//
//	{now}          the database's clock, in milliseconds
//	{strings}($1)  the rows of a JSON array of strings, in a column named value
//	{objects}($1)  the same for an array of objects, read as value->>'field'
//	{greatest}     the larger of two values
//	{find}(a, b)   the position of the text b in a, from 1, or 0
//	{bytewise}     after a text, makes lower() change only ASCII
//	{lock}         lock the selected rows until the transaction ends
//	{trylock}      the same, passing over rows that are locked already
//
// SQLite needs no row locks, since its transactions write one at a time.
type dialect struct {
	name   string
	goose  goose.Dialect
	macros *strings.Replacer
	// prelude opens every transaction, if it is not empty.
	prelude string
}

var postgres = &dialect{
	name:  "postgres",
	goose: goose.DialectPostgres,
	macros: strings.NewReplacer(
		"{now}", "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)",
		"{strings}", "json_array_elements_text",
		"{objects}", "jsonb_array_elements",
		"{greatest}", "greatest",
		"{find}", "strpos",
		"{bytewise}", `COLLATE "C"`,
		"{lock}", "FOR NO KEY UPDATE",
		"{trylock}", "FOR NO KEY UPDATE SKIP LOCKED",
	),
	// A process that is paused inside a transaction must not keep its row locks from the others.
	prelude: "SET LOCAL idle_in_transaction_session_timeout = '10s'",
}

var sqlite = &dialect{
	name:  "sqlite",
	goose: goose.DialectSQLite3,
	macros: strings.NewReplacer(
		"{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		"{strings}", "json_each",
		"{objects}", "json_each",
		"{greatest}", "max",
		"{find}", "instr",
		"{bytewise}", "",
		"{lock}", "",
		"{trylock}", "",
	),
}

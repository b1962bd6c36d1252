"""The `nss-caps` command, one module a subcommand."""

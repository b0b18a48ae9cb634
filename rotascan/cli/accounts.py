"""`rotascan accounts`: the console's accounts, for a site that cannot sign in to manage them."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from rotascan.archive import Role, add_account, change_account, list_accounts
from rotascan.cli import options
from rotascan.cli.output import has_terminal, print_json, print_table

app = typer.Typer(name="accounts", no_args_is_help=True, help="Manage the console's accounts.")

AccountName = Annotated[str, Argument(metavar="NAME", show_default=False)]


@app.command("list")
def list_(as_json: options.Json = False) -> None:
    """List the accounts and their roles."""
    found = list_accounts()
    if as_json:
        print_json({"accounts": [account.model_dump() for account in found]})
        return
    rows = [
        {"No.": str(a.number), "Name": a.name, "Role": a.role, "State": "on" if a.active else "off"}
        for a in found
    ]
    print_table(rows, if_none="There is no account.")


@app.command()
def add(
    name: AccountName,
    role: Annotated[Role, Option(case_sensitive=False, help="What the person may do.")],
    operator: options.Operator = None,
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    account = add_account(name, role, _password(), operator=operator)
    typer.echo(f"{account.name} can sign in as {account.role}.")


@app.command()
def reset(name: AccountName, operator: options.Operator = None) -> None:
    """Give an account a new password, and let it sign in again at once."""
    account = change_account(name, password=_password(), active=True, operator=operator)
    typer.echo(f"{account.name} can sign in as {account.role}.")


def _password() -> str:
    """Return a new password. It is no option, since other users can read a command line."""
    if has_terminal():
        return str(
            typer.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
        )
    return sys.stdin.readline().rstrip("\r\n")

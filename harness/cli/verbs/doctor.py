"""`repro-matrix doctor`."""

import click

from harness.cli import exits, flags


@click.command()
@flags.as_json
def doctor(as_json: bool) -> int:
    """Say what works on this machine, and how to mend the rest."""
    import json
    from dataclasses import asdict

    from harness.engine.doctor import check_machine

    checks = []
    for check in check_machine():
        checks.append(check)
        if not as_json:
            click.echo(f"{'ok' if check.ok else 'NO':<3} {check.name:<8} {check.found}")
            if check.remedy:
                click.echo(f"{'':<12} {check.remedy}")
    if as_json:
        click.echo(json.dumps({"format": 1, "checks": [asdict(check) for check in checks]}))
    return exits.UNAVAILABLE if any(c.essential and not c.ok for c in checks) else exits.DONE

"""`matchvol completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_COMPLETION_CLASSES = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_COMPLETION_CLASSES)))
@click.pass_context
def run_completion(ctx: click.Context, shell: str) -> None:
    """Print the script that gives a shell tab completion.

    \b
    Examples:
      eval "$(matchvol completion bash)"    # in ~/.bashrc
      eval "$(matchvol completion zsh)"     # in ~/.zshrc
      matchvol completion fish > ~/.config/fish/completions/matchvol.fish
    """
    completion = _COMPLETION_CLASSES[shell](ctx.find_root().command, {}, "matchvol", "_MATCHVOL_COMPLETE")
    click.echo(completion.source())

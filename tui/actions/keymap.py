"""Validates the `[keys]` settings and converts them to a Textual keymap."""

from collections.abc import Collection, Mapping, Sequence
lazy from difflib import get_close_matches

from textual.binding import Binding, Keymap
from textual.keys import Keys, key_to_character

from ...model.errors import InputError
from ..widgets.base_app import UNBOUND_KEY

_KEY_NAMES = {key.value for key in Keys} | {"space"}


def build_keymap(key_settings: Mapping[str, str], ids_by_screen: Sequence[Collection[str]]) -> Keymap:
    """If two entries of `key_settings` give one key to actions of the same screen, the later one gets it."""
    known_ids = {action_id for ids in ids_by_screen for action_id in ids}
    keys_by_id: dict[str, list[str]] = {}
    for action_id, text in key_settings.items():
        if action_id not in known_ids:
            hint = "".join(f"; did you mean {name}?" for name in get_close_matches(action_id, known_ids, 1))
            raise InputError(f"the settings' [keys] table has an unknown action {action_id!r}{hint}")
        spellings = text.replace(",", " ").split() if len(text) > 1 else text.split()
        keys = [_parse_key(spelling, action_id) for spelling in spellings]
        for other_id, other_keys in keys_by_id.items():
            if any(action_id in ids and other_id in ids for ids in ids_by_screen):
                other_keys[:] = [key for key in other_keys if key not in keys]
        keys_by_id[action_id] = keys
    return {action_id: ",".join(keys) or UNBOUND_KEY for action_id, keys in keys_by_id.items()}


def _parse_key(spelling: str, action_id: str) -> str:
    """Return Textual's name for a character, a key name or a combination such as `ctrl+o`."""
    key = spelling if len(spelling) == 1 else spelling.lower()
    base_key = key.rpartition("+")[2]
    if len(key) > 1 and (base_key in _KEY_NAMES or len(base_key) == 1):
        return key
    if not (character := key if len(key) == 1 else key_to_character(key)):
        raise InputError(
            f"the settings' [keys] table gives {action_id} an unknown key {key!r}; "
            "expected a character, a name such as 'left', or a combination such as 'ctrl+o'"
        )
    [binding] = Binding.make_bindings([("comma" if character == "," else character, "")])
    return binding.key

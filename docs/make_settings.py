"""Print docs/settings.md from the definitions in arcsift.settings."""

from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from arcsift.settings import Section, Settings

SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
INTRODUCTION = """# Settings

<!-- Made by: python docs/make_settings.py > docs/settings.md -->

Give settings in a YAML file (`--configfile FILE`) or one by one (`--config images=DIR search='{min_score: 0.3}'`).
A misspelt key, an impossible value or a missing file stops the run before any job starts. Relative paths start from
the working directory. Changing a setting reruns only the rules that use it."""


def allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(get_args(field.annotation))
    limits = ((sign, getattr(limit, key, None)) for limit in field.metadata for key, sign in SIGNS.items())
    return ", ".join(f"{sign} {value}" for sign, value in limits if value is not None)


def show(title: str, section: type[Section]) -> None:
    print(f"\n## {title}\n\n| Key | Default | Allowed | Meaning |\n|---|---|---|---|")
    for name, field in section.model_fields.items():
        if not isinstance(field.default, Section):
            value = list(field.default) if isinstance(field.default, tuple) else field.default
            default = "" if value in (None, []) else f"`{value}`"
            print(f"| `{name}` | {default} | {allowed(field)} | {field.description} |")


print(INTRODUCTION)
show("Top level", Settings)
for key, value in Settings():
    if isinstance(value, Section):
        show(f"`{key}`", type(value))

"""Messages over HTTP name a request's fields, and the server's own options as flags."""

import asyncio

from server.in_process import app_of, client_of

from polyseme import View
from polyseme.cli import as_flag
from polyseme.errors import InputError, option, spelling_options


def test_a_real_server_names_the_field(client):
    answer = client.get("change?between=old&between=new&min_count=1000")
    assert "Lower `min_count`, or" in answer.json()["detail"]


def test_fields_have_their_http_values_and_other_options_are_flags(shared_store, monkeypatch):
    def refuse(view, **options):
        names = [
            option("min_count"),
            option("lemmatise", True),
            option("permute", "usages"),
            option("wordnet"),
            option("device", "cpu"),
        ]
        raise InputError(" ".join(names))

    async def ask():
        with spelling_options(as_flag):
            client = client_of(app_of(shared_store))
        async with client:
            return await client.get("timeline?word=plane")

    monkeypatch.setattr(View, "timeline", refuse)
    detail = asyncio.run(ask()).json()["detail"]
    assert detail == "`min_count` `lemmatise=true` `permute=usages` --wordnet --device cpu"

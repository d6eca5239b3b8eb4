"""Calls nmt-serve through one kind of client: clients.py CLIENT URL KEY.

The server's model says English numbers in German, last first. Every client is given the server's address.
"""

import io
import os
import shutil
import sys
import urllib.request
from unittest import mock


def expect(found, wanted):
    assert found == wanted, f"{found!r} is not {wanted!r}"


def check_deepl(url, key):
    import deepl

    client = deepl.DeepLClient(key, server_url=url)
    results = client.translate_text(["One two.", "Four nine."], target_lang="DE")
    expect([(one.text, one.detected_source_lang) for one in results], [("Zwei eins.", "EN"), ("Neun vier.", "EN")])
    for syntax in "xml", "html":
        result = client.translate_text("<b>One</b> two six ten.", target_lang="DE", tag_handling=syntax)
        expect(result.text, "Zehn sechs zwei <b>eins</b>.")
    expect([one.code for one in client.get_source_languages() + client.get_target_languages()], ["EN", "DE"])
    expect([(one.source_lang, one.target_lang) for one in client.get_glossary_languages()], [("en", "de")])
    assert not client.get_usage().any_limit_reached

    old = client.create_glossary_from_csv("old", "EN", "DE", 'seven,acht\n"a, b",c')
    expect(client.get_glossary_entries(old), {"seven": "acht", "a, b": "c"})
    terms = deepl.api_data.MultilingualGlossaryDictionaryEntries
    new = client.create_multilingual_glossary(
        "new", [terms("EN", "DE", {"six": "drei"}), terms("EN", "FR", {"a": "b"})]
    )
    client.update_multilingual_glossary_dictionary(new, terms("EN", "DE", {"seven": "acht"}))
    client.delete_multilingual_glossary_dictionary(new, source_lang="EN", target_lang="FR")
    entries = client.get_multilingual_glossary_entries(new, "EN", "DE").dictionaries[0].entries
    expect(entries, "seven\tacht\nsix\tdrei")
    expect(
        [(one.name, len(one.dictionaries)) for one in client.list_multilingual_glossaries()], [("old", 1), ("new", 1)]
    )
    for glossary in old, new:
        assert "acht" in client.translate_text("One seven.", source_lang="EN", target_lang="DE", glossary=glossary).text

    output = io.BytesIO()
    client.translate_document("<p>One two.</p>", output, filename="a.html", target_lang="DE")
    expect(output.getvalue(), b"<p>Zwei eins.</p>")
    client.delete_glossary(old)
    stranger = deepl.DeepLClient("wrong", server_url=url)
    for action, error in [
        (lambda: client.get_glossary(old.glossary_id), deepl.GlossaryNotFoundException),
        (stranger.get_usage, deepl.AuthorizationException),
    ]:
        try:
            action()
        except error:
            continue
        raise AssertionError(f"no {error.__name__}")


def check_libretranslate(url, key):
    import deep_translator
    import libretranslatepy

    client = libretranslatepy.LibreTranslateAPI(url + "/", key)
    expect(client.translate("One two.", "en", "de"), "Zwei eins.")
    expect([one["code"] for one in client.languages()], ["de", "en"])
    expect(client.detect("This is a sentence in English.")[0]["language"], "en")
    libre = deep_translator.LibreTranslator(source="auto", target="de", api_key=key, custom_url=url + "/")
    expect(libre.translate_batch(["One two.", "Four nine."]), ["Zwei eins.", "Neun vier."])
    # Its class for DeepL has no option for the address.
    deepl = deep_translator.DeeplTranslator(source="en", target="de", api_key=key)
    deepl._base_url = url + "/v2/"
    expect(deepl.translate("One two."), "Zwei eins.")


# With no database: the string and its project are mocks, and all that talks to the server is Weblate's.
def check_weblate(url, key):
    import django
    import weblate.settings_example as example
    from django.conf import settings

    usual = {name: value for name, value in vars(example).items() if name.isupper()}
    own = {
        "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        "CACHES": {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}},
        "DATA_DIR": os.getcwd(),
        "CACHE_DIR": os.getcwd(),
        "LOGGING": {},
        "SECRET_KEY": "test",
        "SITE_DOMAIN": "weblate.example",
    }
    settings.configure(**usual | own)
    django.setup()
    from weblate.checks.flags import Flags
    from weblate.lang.models import Language
    from weblate.machinery.deepl import DeepLTranslation
    from weblate.machinery.libretranslate import LibreTranslateTranslation

    unit = mock.MagicMock(all_flags=Flags("c-format"), translation_parent_id=None, missing_source_snapshot=None)
    unit.translation.language = Language(code="de")
    unit.translation.component.source_language = Language(code="en")
    unit.translation.component.project.id = 1

    def suggestion(service, text, glossary=""):
        with mock.patch("weblate.glossary.models.get_glossary_tsv", return_value=glossary):
            return service.search(unit, text, None)[0]["text"]

    correction = b"q=Tom%27s+%25d+%3C+%25s&s=%25d+%3C+%25s+von+Tom&source=en&target=de&api_key=" + key.encode()
    urllib.request.urlopen(url + "/suggest", correction)
    for kind in LibreTranslateTranslation, DeepLTranslation:
        service = kind({"url": url + "/", "key": key})
        service.validate_settings()
        expect(suggestion(service, "One two."), "Zwei eins.")
        expect(suggestion(service, "One %s two.").count("%s"), 1)
        expect(suggestion(service, "Tom's %i < %u"), "%i < %u von Tom")
    for term in "acht", "neun":
        assert term in suggestion(service, "One seven.", f"seven\t{term}")
    expect(len(service.list_glossaries()), 1)


def check_prometheus(url, key):
    from prometheus_client.parser import text_string_to_metric_families

    urllib.request.urlopen(url + "/translate", b"q=One.&target=de&api_key=" + key.encode())
    request = urllib.request.Request(url + "/metrics", headers={"Authorization": "Bearer " + key})
    families = text_string_to_metric_families(urllib.request.urlopen(request).read().decode())
    values = {sample.name: sample.value for family in families for sample in family.samples}
    expect((values["nmt_characters_total"], values["nmt_request_seconds_count"]), (4, 1))


def check_browser(url, key):
    from playwright.sync_api import expect as expect_page
    from playwright.sync_api import sync_playwright

    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        page.fill("#text", "One two.\nTen 407 four.")
        expect_page(page.locator("#status")).to_contain_text("API key")
        page.fill("#key", key)
        page.focus("#text")
        first = page.locator(".row").first
        expect_page(first.locator(".translation")).to_have_text("Zwei eins.")
        expect_page(page.locator(".doubtful")).to_contain_text("the number '407' is missing")

        markup = "<img src=x onerror=alert(1)> & <b>zwei</b>"
        first.get_by_role("button", name="Correct").click()
        first.locator("textarea").fill(markup)
        page.fill("#text", "One two.\nFour nine.")
        expect_page(page.locator(".row").last).to_contain_text("Neun vier.")
        expect_page(first.locator("textarea")).to_have_value(markup)
        first.get_by_role("button", name="Save").click()
        expect_page(first).to_contain_text("remembered")
        page.fill("#text", "One two.")
        expect_page(first).to_contain_text("From the memory")
        expect_page(first.locator(".translation")).to_have_text(markup)
        expect(page.locator("#rows img, #rows b").count(), 0)

        dropped = page.evaluate_handle(
            "() => { const one = new DataTransfer(); one.items.add(new File(['# Four nine.'], 'a.md')); return one; }"
        )
        page.dispatch_event("#text", "drop", {"dataTransfer": dropped})
        for name, wanted in ("Save a.de.md", "# Neun vier."), ("Export corrections", "&lt;b&gt;zwei"):
            with page.expect_download() as download:
                page.get_by_text(name).click()
            assert wanted in download.value.path().read_text()
        page.set_viewport_size({"width": 360, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        expect((errors, [one for one in requested if not one.startswith((url, "blob:"))]), ([], []))


globals()["check_" + sys.argv[1]](*sys.argv[2:])

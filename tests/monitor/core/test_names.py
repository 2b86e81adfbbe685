import pytest

from monitor.core.names import fits, name_key, printable, spelling_key


@pytest.mark.parametrize(
    "spelling",
    ["ZOË  ROE", "Zoe\u0308 Roe", "Zo\u200bë Roe", "\u202eZoë Roe\u202c", "Zoë \u3164 Roe", "\uff3aoë\xa0Roe"],
)
def test_spellings_that_look_alike_are_one_name(spelling):
    assert name_key(spelling) == name_key("Zoë Roe") != name_key("Zoe Roe")
    assert spelling_key(spelling) == spelling_key("Roe, Zoe")


@pytest.mark.parametrize("query", ["Zola, Emile", "emile zola ", "emilezola", "ZOL", "obrien", "o'brien zola", " "])
def test_search_takes_any_word_in_any_order(query):
    assert fits(query, "Émile Zola", None, "O\u2019Brien")


def test_search_needs_every_word_and_takes_punctuation_alone_literally():
    assert not any(fits(query, "Émile Zola", "Ann") for query in ("emile king", "%", "_", "zolaann", "\0"))
    assert fits("?", "???") and fits("петров", "Иван Петров") and fits("明", "李明")


def test_controls_are_shown_as_escapes_and_scripts_stay_whole():
    assert printable("a\x1b[2J\u202eb\u200b\n\udc80") == r"a\x1b[2J\u202eb\u200b\n\udc80"
    assert printable("a\r\nb\rc", keep_lines=True) == "a\nb\\rc"
    assert printable(name := "می\u200cروم 李明\xa0Zoë") == name

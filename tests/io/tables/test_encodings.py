import pytest

from fbetacut.errors import InputError
from fbetacut.io.tables import content
from tests.reading import read, said, write

WESTERN = ["£12", "Muñoz", "März", "12 €", "Sí", "café", "ÉCOLE", "5 µg", "Ibáñez", "AÇÃO", "à"]
SCRIPTS = {
    "cp1251": ["Москва", "Казань"],
    "cp1253": ["Αθήνα", "Θεσσαλονίκη", "Πάτρα"],
    "cp1255": ["ירושלים", "תל אביב", "חיפה"],
    "cp1256": ["القاهرة", "الرياض", "دبي"],
    "cp874": ["กรุงเทพมหานคร", "เชียงใหม่", "ภูเก็ต"],
    "cp932": ["東京", "大阪", "名古屋"],
    "gbk": ["北京市", "上海市", "广州市"],
    "cp949": ["서울특별시", "부산광역시", "인천"],
    "cp950": ["台北市", "高雄市", "臺中市"],
}
POLISH = ["Łódź", "Wrocław", "Gdańsk"]


def saved(path, words, encoding):
    return write(path, ("n,name\n" + "".join(f"1,{word}\n" for word in words)).encode(encoding))


def names(table):
    return table.frame["name"].tolist()


@pytest.mark.parametrize("word", WESTERN)
def test_a_single_western_word_reads_right_and_is_shown(word, tmp_path):
    table = read(saved(tmp_path / "t.csv", [word] * 200, "cp1252"))
    assert names(table) == [word] * 200
    assert "read as cp1252, which gives words such as '" in said(table)


@pytest.mark.parametrize("words", [["plain"], ["£12"], ["東京", "😀"]])
@pytest.mark.parametrize("encoding", ["8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be"])
def test_unicode_reads_right_whatever_page_is_stated(encoding, words, tmp_path):
    path = saved(tmp_path / "t.csv", words, f"utf-{encoding}")
    assert names(read(path)) == names(read(path, encoding="cp1250")) == words


@pytest.mark.parametrize("page", SCRIPTS)
def test_other_scripts_are_recognised(page, tmp_path):
    assert names(read(saved(tmp_path / "t.csv", SCRIPTS[page], page))) == SCRIPTS[page]


def test_another_latin_page_has_to_be_stated(tmp_path):
    path = saved(tmp_path / "t.csv", POLISH, "cp1250")
    assert "such as '£ódŸ' (read.encoding)" in said(read(path))
    assert names(read(path, encoding="cp1250")) == POLISH


def test_later_tables_and_parts_are_decoded_like_the_first(tmp_path):
    labeled = read(saved(tmp_path / "parts" / "1.csv", SCRIPTS["cp1251"], "cp1251"))
    pool = saved(tmp_path / "parts" / "2.csv", ["Kй"], "cp1251")
    assert names(read(pool)) == ["Ké"]
    assert names(read(pool, known=labeled.layout)) == names(read(pool.parent))[2:] == ["Kй"]


@pytest.mark.parametrize("block", range(40, 44))
def test_a_character_may_be_cut_by_a_block(block, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "CHUNK_BYTES", block)
    words = ["plain"] * 4 + ["😀"] * 20
    assert names(read(saved(tmp_path / "t.csv", words, "utf-8"))) == words


def test_a_pasted_line_does_not_garble_a_utf8_file(tmp_path):
    path = saved(tmp_path / "t.csv", ["Köln"] * 5, "utf-8")
    with pytest.raises(InputError, match="'M�rz' is not valid utf-8"):
        read(write(path, path.read_bytes() + "1,März\n".encode("cp1252")))

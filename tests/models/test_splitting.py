import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.models.splitting import (
    Article,
    _warn_unsplittable,
    find_sentences,
    split_by_language,
    split_sentences,
    splitter_version,
)

PARAGRAPHS = [
    "The mayor met Mr. Abbot in New York on Monday. They Talked About The Bridge for three hours - and agreed.",
    "What comes next",
    "Repairs start in May. They will cost 3.5 million dollars, the City Works Office said.",
]


def sentences(text):
    return [" ".join(sentence.split()) for sentence in Article.from_text(text, split_sentences).sentences]


def test_a_heading_is_its_own_sentence_with_or_without_blank_lines():
    assert len(sentences("\n\n".join(PARAGRAPHS))) == 5
    assert sentences("\n".join(PARAGRAPHS)) == sentences("\n\n".join(PARAGRAPHS))


@given(st.integers(20, 120), st.sampled_from(["\n", "\r\n", "\r", " \n"]))
def test_hard_wrapping_changes_nothing(width, newline):
    wrapped = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS).replace("\n", newline)
    assert sentences(wrapped) == sentences("\n\n".join(PARAGRAPHS))


@given(st.text(st.sampled_from('aB .!?"”\n\r\t\xa0\u2028\x85\x1c\u200b\ufeff😀…'), max_size=60) | st.text())
def test_only_white_space_is_dropped(text):
    def visible(value):
        return "".join(value.replace("\u200b", "").replace("\ufeff", "").split())

    article = Article.from_text(text, split_sentences)
    assert visible("".join(article.sentences)) == visible(text)
    assert [text[start:end] for start, end in article.spans] == article.sentences


def test_a_splitter_may_give_strings_but_not_lose_or_change_text():
    assert find_sentences("一。 一。", ["一。 ", "一。"]) == [(0, 2), (3, 5)]
    with pytest.raises(ValueError, match="left out 'two'"):
        find_sentences("one two three", ["one", "three"])
    with pytest.raises(ValueError, match="sentence 1, 'One'"):
        find_sentences("one", ["One"])


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        (
            " ",
            [
                "She missed the bus.",
                "Neighbours found her ill.",
                "Medics came from Iowa.",
                "Nobody saw the tax.",
                "40 left.",
            ],
        ),
        (" ", ["See No. 5 and art. 12 on Jan. 3.", "Gov. Ardle of Peoria, Ill. met U.S. Secretary Bask."]),
        (" ", ["Lt. Col. Ardle met Sens. Bask and Coyle.", "Msgr. Dunne and Cllrs. Eyre and Fitch came."]),
        (" ", ['"Why now?" Ardle asked.', "It is old. [2] [3]", "Few know it."]),
        (
            "",
            [
                "It shut, he said.",
                "Why in 2019?",
                "Nobody knows (yet)!",
                'It is "a shame."',
                "Talks go on.",
                '"We hope."',
            ],
        ),
        ("", ["Mr.Ardle of Vale.Com (VAL.PA) wrote to Ivo.Bask@example.org about notes.PDF and 2.50 in tax."]),
        ("\n", ["Do this:", "1. Open the gate.", "2. Wait", "3) close it"]),
        (
            "\n",
            [
                "The committee asked every visitor for these:",
                "- a coat of any colour, size or cut",
                "• boots",
                "* a hat",
            ],
        ),
        (" ", ["Do this:", "1. Open the gate.", "2. Wait."]),
        ("", ["磨坊停了。", "为什么？", "他说：“水太少！”", "「止まった。」と彼は言った。"]),
        (" ", ["चक्की बंद है।", "पानी कम है।"]),
    ],
)
def test_sentences_are_found_again(gap, expected):
    assert sentences(gap.join(expected)) == expected


@pytest.mark.parametrize(
    "expected",
    [
        [
            "Wheat ripens late.[2,7]",
            "Rye does not.31",
            "Oats vary.4–6",
            "Few grow spelt.³",
            "It rose by 5%.[1-3]",
            "So.",
        ],
        ["It was seen in COPD.3,4", "He said “stop.”4", "It ended in 2004.²", "We saw No.1 Texas win 3.5 Million."],
        ["See State ex rel. Ames v. Birch, 3 Vet. App. 9 (Fed. Cir. 1992).", "It cites Pub. L. 93-1.", "It fails."],
        ["See Fed. R. Evid. 702.", "He blamed the Fed.", "Powell did not."],
    ],
)
def test_citations(expected):
    assert sentences(" ".join(expected)) == expected


ENGLISH_KINDS = {
    "before a label": [
        "The gap in Tab. 4 is small.",
        "Lem. 2 needs Asm. 1 and Cor. A.3 too.",
        "Is eqn. 5 in alg. 2 the same as Prop. (iii) of Appx. B2?",
        "He paid Rs. 2,500 under sub-cl. (b) and r. 12.",
        "Exh. D7 was shown to DW. 2 at noon.",
        "PW. 5 denied it.",
        "Sh. Ram Lal of M/s. Vale was tried under the N.I. Act.",
        "The loop is in Alg. 2.",
        "It never stops.",
    ],
    "dotted": [
        "Take the gradient w.r.t. Theta and assume i.i.d. Gaussian noise.",
        "It was given b.i.d. for a week, e.g. The Hague protocol.",
        "The draws are i.i.d.",
        "This is rarely true.",
    ],
    "a number begins the sentence": [
        "They flew to Iran.",
        "40 people stayed behind.",
        "Prices rose in the UK.",
        "12% of shops closed.",
        "It began in Ohio.",
        "12 shops opened near Kim.",
        "30 aides came.",
        "It was a hard year.",
        "2020 was worse.",
    ],
    "a letter or a unit ends the sentence": [
        "All had hepatitis B.",
        "Nurses saw them weekly.",
        "Cells were kept at 37 °C.",
        "Growth stopped after 48 h.",
        "Lysis took 5 ms.",
        "We then vary k.",
        "The bound holds for matrix Q.",
        "Patients had MS.",
        "Relapse was rare.",
    ],
    "initials": [
        "The novelist F. Scott Hale met J. K. Ardle and Theresa M. May.",
        "They spoke of E. coli and of Ames v. The Queen.",
        "John L. White wore a white hat.",
    ],
    "numbered points": ["Q2. Why so slow?", "4.1.2. The order stands.", "XII. Costs follow.", "B. Nothing else."],
}
OTHER_LANGUAGES = {
    "German item": [
        "a) Die Klage ist nach Art. 3 Abs. 2 iVm. § 4 zulässig (vgl. Rn. 12 m.w.N.).",
        "Das Gericht hat sie geprüft.",
        "Sie betrifft Teil 3.",
        "Das sieht auch der Kläger so, und das genügt.",
    ],
    "Czech": [
        "Soud podle § 46 odst. 1 písm. a) zákona č. 150/2002 Sb. žalobu dne 3. 5. 2016 odmítl.",
        "Stěžovatel se odvolal.",
        "Řízení vedl JUDr. Novák.",
    ],
    "Turkish": [
        "Toplantı 15. Yıl Parkı yakınındaki okulda dün akşam yapıldı.",
        "Yrd. Doç. Dr. Ayşe Demir ile Av. Kemal Öz konuştu.",
        "II. Mahmut dönemi anlatıldı.",
    ],
    "Hindi": ["प्रो. ए.के. वर्मा ने कल नई किताब के बारे में बताया।", "इसकी कीमत 200 रु. रखी गई है।", "क्या यह सच है?"],
    "Hindi with full stops": ["डॉ. वर्मा ने कल नई किताब के बारे में बताया था.", "यह बहुत अच्छी है.", "सब खुश हैं."],
    "Arabic": ["قدم أ.د. خالد المصري محاضرة عن تاريخ المدينة.", "هل حضر د. علي اللقاء؟", "نعم حضر."],
    "Spanish": ["El gobierno de EE. UU. recibió ayer a Dña. Carmen en el mar.", "“¿Por qué?”, preguntó ella.", "Bien."],
    "Indonesian": ["Kebakaran terjadi di Jl. Sudirman pada hari Senin malam.", "Kerugian mencapai Rp. 50 juta."],
    "Greek": ["Τι έγινε χθες το βράδυ στην κεντρική πλατεία;", "Ο κ. Παπάς δεν απάντησε."],
    "Georgian": ["ქალაქის ყველაზე ძველი ხიდი ორშაბათს დაიკეტა.", "შეკეთებას ერთი წელი დასჭირდება."],
    "Korean": ["시는 월요일에 가장 오래된 다리를 폐쇄했다.", "수리에는 1년이 걸린다."],
    "Khmer": ["សាលាក្រុងបានបិទស្ពានចាស់កាលពីថ្ងៃចន្ទ។", "ការជួសជុលត្រូវការពេលមួយឆ្នាំ។"],
}


@pytest.mark.parametrize("kind", ENGLISH_KINDS)
def test_english_full_stops_are_decided_by_their_kind(kind):
    assert sentences(" ".join(ENGLISH_KINDS[kind])) == ENGLISH_KINDS[kind]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_point_keeps_its_number(gap):
    points = ["W1. The proof has a gap", "W2. No code is given", "12.3. The appeal was late", "IV. It is set aside"]
    assert sentences(gap.join(points)) == points


@pytest.mark.parametrize("language", OTHER_LANGUAGES)
def test_other_languages_are_split_by_kind(language):
    expected = OTHER_LANGUAGES[language]
    assert Article.from_text(" ".join(expected), split_by_language).sentences == expected


def test_thai_is_kept_in_paragraphs_with_one_warning(caplog):
    paragraphs = ["โรงเรียนเปิดเมื่อวันที่ 3 ก.พ. นักเรียนมาเรียนครบทุกคน", "ครูใหญ่กล่าวว่าอาคารใหม่จะเสร็จปีหน้า"]
    _warn_unsplittable.cache_clear()
    for _ in range(2):
        assert Article.from_text("\n\n".join(paragraphs), split_by_language).sentences == paragraphs
    assert caplog.text.count("Thai text cannot be split into sentences") == 1


@given(st.lists(st.sampled_from([*'...;)("?1aB§।„“…²   \n', "IV", "Tab", "w.r.t", "[3]"])))
def test_any_mixture_of_marks_is_covered_in_any_language(parts):
    for opening in (PARAGRAPHS[0], OTHER_LANGUAGES["Czech"][0] * 3, OTHER_LANGUAGES["Greek"][0] * 3):
        text = opening + "".join(parts)
        assert "".join("".join(Article.from_text(text, split_by_language).sentences).split()) == "".join(text.split())


def test_only_splitters_with_rules_have_a_version():
    assert splitter_version("auto").startswith(splitter_version("english"))
    assert "nupunkt" in splitter_version("english")
    assert splitter_version("lines") == splitter_version("my_module:split") == ""

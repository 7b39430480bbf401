"""Made-up corpora in the real layouts."""

import zipfile

ARTICLE = (
    "URL http://example.org/a\n\nDATE/ AUTHOR 2020\n\nH Dam opens\n\n"
    "S1 The dam opened.\n\nS2 “Good,” she said.\nS3 Photo\n"
)
ANNOTATION = "T1\tMain 1 3\tS1\nE1\tMain:T1\nT2\tDistant_Evaluation 4 6\tS2\nT3\tSpeech 4 6\tS2\nT4\tNA 7 9\tS3\n"
NEWS = {
    f"{folder}/{name}.{suffix}": content
    for folder, name in [("train 2/Crime", "Reuters_1"), ("train 2/Business", "Reuters_1"), ("validation", "PXinhua_2")]
    for suffix, content in [("txt", ARTICLE), ("ann", ANNOTATION)]
} | {"__MACOSX/train 2/Crime/._Reuters_1.txt": "\0"}

TOKENS = [["It", "rained", ",", "so", "we", "left", "."], ["We", "did", "n't", "run", "."], ["Then", "we", "ate", "."]]
SENTENCES = ["It rained, so we left.", "We didn't run.", "Then we ate."]
RS4 = """<rst><header><relations>
<rel name="causal-cause" type="rst"/><rel name="elaboration-additional" type="rst"/>
<rel name="joint-sequence" type="multinuc"/></relations></header><body>
<segment id="1" parent="2" relname="causal-cause">It rained ,</segment>
<segment id="2" parent="5" relname="span">so we left .</segment>
<segment id="3" parent="5" relname="elaboration-additional">We did n't run .</segment>
<segment id="4" parent="7" relname="joint-sequence">Then we ate .</segment>
<group id="5" type="span" parent="6" relname="span"/>
<group id="6" type="span" parent="7" relname="joint-sequence"/>
<group id="7" type="multinuc"/></body></rst>"""
RAW = " ".join(token for sentence in TOKENS for token in sentence)


def pdtb_row(sense, arg1, arg2, adjudication=""):
    columns = [""] * 34
    columns[0], columns[8], columns[14], columns[20], columns[27] = "Explicit", sense, arg1, arg2, adjudication
    return "|".join(columns) + "\n"


def conllu(tokens):
    blocks = []
    for text, words in zip(SENTENCES, tokens, strict=True):
        lines = [f"{number}\t{word}" + "\t_" * 8 for number, word in enumerate(words, 1)]
        if "n't" in words:
            lines.insert(1, "2-3\tdidn't" + "\t_" * 8)
        blocks.append("\n".join([f"# text = {text}", *lines]))
    return "# meta::title = A walk\n" + "\n\n".join(blocks) + "\n\n"


GUM = {
    "gum-main/splits.md": "## dev\n\n  * GUM_reddit_x\n\n## test2\n\n  * GENTLE_y\n\n## train\n\n  * GUM_bio_walk\n",
    "gum-main/dep/GUM_bio_walk.conllu": conllu(TOKENS),
    "gum-main/dep/GUM_reddit_x.conllu": conllu([["_" * len(word) for word in words] for words in TOKENS]),
    "gum-main/rst/rstweb/GUM_bio_walk.rs4": RS4,
    "gum-main/rst/gdtb/pdtb/raw/00/GUM_bio_walk": RAW,
    "gum-main/rst/gdtb/pdtb/gold/00/GUM_bio_walk": pdtb_row("Temporal.Asynchronous.Precedence", "0..41", "42..55")
    + pdtb_row("Temporal.Synchronous", "", "", "Rejected"),
}


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path

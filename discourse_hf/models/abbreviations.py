"""English words after which a full stop need not end a sentence. Case counts: `Ill.` is a state, and `ill.` a word."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Before a name, these never end a sentence.
TITLES = _words(
    """Mr Mrs Ms Mx Messrs Mme Mmes Mlle Dr Drs Prof Profs Hon Rt Pres Gov Govs Sen Sens Rep Reps Amb Atty Attys Cllr
    Cllrs Ald Commr Asst Supt Insp Det Dets Const Ofc Gen Gens Brig Col Cols Maj Capt Capts Cpt Lt Lts Lieut Sgt Sgts
    Cpl Pvt Pte Pfc Spc Adm Cmdr Cdr Comdr Cmdre Ens Flt Sqn Ldr Rev Revs Revd Fr Msgr Mgr Bp Abp Ven Br Mt Ft Sts Smt
    Engr Sra Srta Fra Frs Cst Tpr Sec Secy Dep Del Dels Assy Asm Coun Cr"""
)
# These end a sentence only before a word that usually begins one.
ABBREVIATIONS = TITLES | _words(
    """Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu Thur Thurs Fri Sat
    Ala Ariz Ark Calif Cal Colo Conn Fla Ga Ill Ind Kan Kans Ky La Md Mass Mich Minn Miss Mo Mont Neb Nev Okla Ore
    Pa Penn Tenn Tex Va Vt Wash Wis Wisc Wyo Ont Que Alta Sask
    Inc Corp Co Cos Ltd Bros Pty Assn Assoc Dept Univ Inst Acad Natl Intl Comm Govt Admin Dist Div Treas Exec
    Dir Jr Sr Esq St Ste Ave Blvd Rd Hwy Apt Bldg Sq Rte Ed Eds Am Amer App Supp Civ Crim Cir Reg Stat Ann Cong
    Res Proc Soc Sci Med Int Ref Fig Figs Vol No Nos Op Ch Art Chas Geo Jas Jos Thos Wm Benj Robt Tel Ext Pol Card
    etc al vs viz cf ca eg ie approx est incl excl esp dept govt ed eds vol vols pp ft lb lbs oz pl ibid
    abbr misc resp trans op cit ver Ph"""
)
# Before a number, so do these.
BEFORE_NUMBERS = _words(
    """no nos art arts fig figs vol pp ch chap sec secs sect para paras pt op ext tel apt ste rte eq eqs ex tab ref reg
    cl col ver rev max min avg pop rs re fol div app ann ord res sch pub doc ser bk ep
    jan feb mar apr jun jul aug sep sept oct nov dec"""
)

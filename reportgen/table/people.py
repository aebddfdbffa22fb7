"""What a person's name looks like."""

import re
import unicodedata

# Common given names of many countries, without those that are mostly places or words (Victoria, May, Will).
_GIVEN = """
    aaron abdul adam adrian ahmed aisha alan albert alejandro alex alexander alexandra ali alice alicia
    amanda amit amy ana andre andrea andreas andrew angela anil anita anja ann anna anne anthony antonio
    arjun arthur ashley barbara ben benjamin beth betty bob bobby brandon brenda brian bruce bruno camille
    carl carla carlos carmen carol caroline catherine charles charlie chloe chris christina christine
    christopher cindy claire claudia craig cynthia dan daniel daniela dave david deborah deepak dennis diana
    diane diego dmitri donald donna dorothy doug douglas dylan ed eduardo edward elena elizabeth ellen emily
    emma eric erik erin ethan eva fatima felix fernando fiona francesco francisco frank fred gabriel gary
    george giovanni giulia giuseppe grace greg gregory hannah hans harold harry hassan heather heidi helen
    henry hiroshi hugo ian ibrahim igor ingrid irene isabel isabella ivan jack jacob jacques james jamie
    jane janet jason javier jean jeff jeffrey jennifer jeremy jerry jessica jim jimmy joan joao joe johann
    john jonas jonathan jorge jose joseph josh joshua joyce juan judith judy julia julie jurgen justin karen
    karl kate katherine kathleen katie keith kelly ken kenji kenneth kevin kim kimberly klaus kyle larry
    lars laura lauren leo leon liam linda lisa louis louise luca lucas lucia lucy luis lukas luke manuel
    marc marco margaret maria marie mario mark marta martha martin mary matt matthew megan melissa mia
    michael michel michelle miguel mike mohamed mohammed monica muhammad nancy natalia natalie nathan neha
    neil nicholas nick nicolas nicole nina noah olga oliver olivia omar oscar pablo pamela paolo patricia
    patrick paul paula pedro peter petra philip pierre piotr pooja priya rachel rafael rahul raj rajesh
    ralph ravi raymond rebecca ricardo richard rick robert roberto roger ron ronald rosa roy ruth ryan
    sabine sam samantha samuel sandra sanjay sara sarah scott sean sergei sergio sharon shirley simon sophia
    sophie stefan stephanie stephen steve steven sue sunil susan sven teresa terry thomas tim timothy tina
    todd tom tony tyler ursula victor vikram vincent walter wayne wei wendy william wolfgang yuki yusuf
    zachary zoe
"""
_GIVEN_NAMES = frozenset(_GIVEN.split())
_CHINESE_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟"
    "姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔向汤"
)
_WORDS = re.compile(r"[^\W\d_]+(?:[-'’., ]{1,2}[^\W\d_]+){0,4}\.?")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau|Mme)\.? [A-Z]")


def is_name(cell: str) -> bool:
    """Whether a cell reads as "Ann", "Ann Smith", "Smith, Ann" or "Mrs Smith"."""
    if _TITLE.search(cell):
        return True
    if not _WORDS.fullmatch(cell):
        return False
    given = re.split(r"[-. ]", cell.rpartition(",")[2].strip())[0]
    return unicodedata.normalize("NFKD", given.lower()).encode("ascii", "ignore").decode() in _GIVEN_NAMES


def is_surname_first(cell: str) -> bool:
    """Whether a cell reads as a Chinese name."""
    return bool(
        re.fullmatch(rf"[{_CHINESE_SURNAMES}][\u4e00-\u9fff]{{1,2}}(?<![省市区县镇村路店部州])", cell)
    )

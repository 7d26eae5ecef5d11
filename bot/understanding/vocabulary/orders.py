"""The shapes of an order whose verb is unlisted, and of the small talk that looks like one."""

from bot.understanding.vocabulary import HAN, either, phrases, words

# People, meals, dates and the office: an order about these is not about code.
EVERYDAY = phrases(
    r"\b(?:you|your(?:self)?|me|my|us|him|her|everyone|everybody|guys|folks|team|boss|kids|family|friends?"
    r"|today|tonight|tomorrow|later|soon|anytime|(?:next|this|last) (?:week|time|month|year)|weekend"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|morning|afternoon|evening|night|noon|\d ?[ap]m"
    r"|lunch|dinner|breakfast|coffee|tea|beers?|drinks?|pizzas?|cakes?|snacks?|donuts?|food|milk"
    r"|party|meetings?|stand-?up|retro|office|kitchen|desk|doors?|lights|(?:down|up)stairs|home(?! ?page)"
    r"|holidays?|vacation|birthday|weather|sk(?:y|ies)|rain|snow|rest|fun|luck|care$|bed|work"
    r"|thanks|congrats|coming|forever|fingers|lol|haha\w*)\b",
    r"\bat \d\d?:\d\d$|^\w+ at \d+$|^turn (?:left|right)",
    r"^(?!need)\w+ (?:off|out|in|on|up|by|down|back|over|again|one|two|three|\d+|\w+ing)(?:$| and )",
    r"[你我他她咱您]|大家|今[天晚]|明天|周[末一二三四五]|[上中下]午|开会|[周例晨]会|[饭茶班假]|咖啡|休息|身体"
    r"|心情|哈哈",
)
# "Discounts", "failed logins", "the totals": an order acts on things in general.
_THINGS = r"(?:(?!(?:in|on|at|to|for|of|by|with|from|and)\b)[\w-]+ ){0,2}[a-z-]{2,}[^\Wsui]s\b(?!')"
_MANNER = either(
    r"at|to|by|per|from|with|without|as|in|into|on|before|after|when|if|up|down|over|under|\w+ly|[a-z]+ first"
)
THINGS = phrases(rf" (?:up |down |out )?{_THINGS}")
THINGS_AND_HOW = phrases(
    rf" {_THINGS} (?:(?!(?:in|on|at|to|from|up|down)\b){_MANNER}\b|(?:at|to|for) .*(?:\d|zero))",
    r" [\w-]+ (?:per|before \w+ing|when)\b",
)
# "Power cuts in Lisbon" has this shape too, so it counts only beside a word about code.
THINGS_AND_WHERE = phrases(
    rf" {_THINGS} (?:{_MANNER}|for)\b", rf" (?:out|up|down|off) (?:the |an? |{_THINGS})"
)
# Enough is said to build from: which things, or how.
SPECIFIC = phrases(rf"\S+ (?:up |down |out )?{_THINGS}|\S+ .+ {_MANNER} \S", rf"(?:[^{HAN}]*[{HAN}]){{6}}")
VERB_ENDING = phrases(r"\w{3,}(?:i[sz]e|ify|ate|case)|(?:un|de|re|pre|auto)-\w+")
INFLECTED = phrases(r"\w*(?:[^e]ed|ing|[^s]s|[^p]ly)")
LEANS_BACK = phrases(r"^\w+ (?:it|them)\b|^needs? (?:fixing|updating|a fix)|[个下]|^..[成为]")
OBJECT = phrases(r" (?:the|an?|all|every|each) ")
# These open a remark, as in "good vibes from sales".
REMARK_OPENERS = words("""
    awesome bad beautiful best better big both brilliant busy crazy cute early excellent fair fantastic few
    fine free fresh fun funny good happy hard high huge last late little long lots loud low many more most
    much new old other our my poor quick quiet real rough same several short slow small some strange sweet
    their these those three too tough two very warm weird welcome wild wow your
""")
# "Have § print the URL", "I'd like § to print it", "take care of it".
INDIRECT = phrases(
    r"(?:have|get) (?:the )?§(?:'s \w+)? (?:to )?(?!(?:been|ever|a|an|the|on|in)\b|\w+(?:ed|ing"
    r"|[^s]s)\b)\w+ \S",
    r"have (?:¤|the (?:[\w-]+ ){1,3}(?:in|of) §) "
    r"(?!(?:been|seen|done|gone|run|got|had|ever|all|a|an|the|on|in)\b|\w+(?:ed|ing|[^s]s)\b)\w+ \S",
    r"(?:(?:i|we) (?:want|need) |for )?(?:the )?(?:§|it)(?:'s \w+)? to (?!be (?:done|ready))\w+ \S",
    r"(?:it(?:'d| would) be|would be) (?:nice|great|good) if § |(?:back|time) out (?!of\b)\w+ \w"
    r"|ask for confirmation",
    r"get (?:the )?(?:\S+ ){1,3}(?:passing|working|building|compiling|green)\b",
    r"(?:take care of|deal with|do something about|see to|tackle) (?:it|this|that|the|§)",
)
REPLACEMENT = phrases(r"¤ ?(?:->|=>|→) ?¤")

# 把 with a result, or 给 with a measure word, is an order whatever the verb.
ZH_FRAME = phrases(
    r"[把将](?![我你他她]).{2,40}(?:[到成为至].{1,15}(?<![了的])|掉|一?下|一[点些]|[上下起出]来|去)$",
    r"给 ?(?:§|它).{0,20}[^这那一几哪每整]一?个.{1,20}(?<![了的])$",
)
ZH_FRAME_IN_REPO = phrases(
    r"(?:帮忙|帮我|麻烦|请).*[^想听说问聊提]一下$",
    r"(?:^|[请忙我烦以能否])给 ?§.*[^这那一几哪每整早晚线](?:一?个|上|一[条层份]).+(?<![了的过])$",
    r"§ ?(?:的.{1,20}|[里中].{0,20})把(?![我你他她]).{2,}(?<![了的过])$",
    r"§.{0,20}[上里中下边角部栏][放摆](?![假心弃在着不]).*(?:¤|[一两二三几]个).*(?<![了的过])$",
    r"§.{0,20}[再要]多[^看想说聊问等].{0,2}一[个项列行].+(?<![了的过])$",
    r"§ ?[里中].{0,6}(?:输入|点|选|打开|上传|发送|删除|退出).{0,12}(?:时|的时候)(?:要|应该|需要|必须)"
    r"(?!.{0,3}(?:小心|注意|记得|当心|等)).{2,}(?<![了的过])$",
    r"[扩缩压放收][大小宽紧容]?[到至为成] ?\d\w*.{0,2}(?<!了)$",
)
ZH_NOT_CODE = phrases(
    r"同步一下|知会|通知一下|关注|了解|体验|试用|熟悉|商量|讨论|建议|意见|[打投]个?[分票]|介绍"
    r"|同[事学]|[夸赞催]|(?<![级类区识性])别|[不没]|部署|发布|上线|重启|发[给到我]|转[发给]|拉到|分享|推荐|点个|起个名|当[成作]|克隆|权限给"
)

"""The words around a name that show whether it is where the work goes."""

from bot.understanding.vocabulary import phrases, words

LABEL_BEFORE = phrases(
    r"(?:--repo[ =]|\b(?:repo|repository|project) ?[:=] ?|(?:仓库|项目) ?[:是] ?|^/(?:onboard|doctor) )$"
)
REPO_BEFORE = phrases(r"(?:\b(?:in|to|for|on|of) (?:the )?(?:repo|repository) |\bonboard )$")
REPO_AFTER = phrases(r" (?:repo|repository|codebase)\b(?! (?:root|url|name|list))| ?(?:这个)?(?:仓库|代码库)")
PROJECT_AFTER = phrases(r" (?:project|app|service|side|code)\b| ?(?:项目|工程|服务|端)")
ENDS_HEADING = phrases(r" ?(?:repo|repository|project|仓库|项目) ?: ?")
HEADING_AFTER = phrases(r" ?(?::|\]|】|- |—)")

IN_BEFORE = phrases(r"(?:\b(?:in|inside|within|across) (?:the )?|(?<![现正存])[在给] ?)$")
IN_AFTER = phrases(r" ?(?:里|中(?!间)| pr\b|#\d)")
NEAR_BEFORE = phrases(r"(?:\b(?:to|for|of|on|into|against|does|review|audit) (?:the )?|[把将为下对改] ?)$")
NEAR_AFTER = phrases(r"'s\b| ?的")
ARTICLE_BEFORE = phrases(r"\bthe $")
# A plain word is a name only if the noun phrase ends with it: "in api", but not "in api responses".
PHRASE_END = phrases(
    r"$| ?[^\w -]| (?:-|(?:and|or|so|to|that|when|where|which|with|for|by|from|in|on|as|if|because|but|after"
    r"|before"
    r"|please|pls|too|instead|using|now|today|pr|is|has|are|handle|do|use)\b)"
)
COMPOUND = phrases(
    r"[ ](?:sockets?|push|browsers?|hooks?|workers?|errors?|keys?|tokens?|calls?|urls?|address|responses?"
    r"|requests?|side)\b"
)
JOINED = phrases(r" ?(?:,|, and|and|or|&|\+|/|、|和|与|跟|及|以及|或者?|还有) ?(?:(?:in|to) )?(?:the )?")

# The name is a comparison, a cause or a condition.
ASIDE_BEFORE = phrases(
    r"\b(?:like|same (?:way )?as|similar to|match(?:es|ing)?|see|according to|based on|as in|used by"
    r"|returned by|calls?"
    r"|calling|talks? to|(?:way|how) we do it)(?: [\w']+){0,3} $",
    r"\b(?:when|whenever|if|because|since|so|so that|until|unless|after|once|while)(?: the)? $",
    r"(?:参考|参照|仿照|像|类似|方便(?![给把帮在])|以便|如果|当|因为|调用|请求|对接|等)[^,。]{0,3}$",
)
ASIDE_AFTER = phrases(r" ?(?:返回(?!的)|那样|一样)")
# "在server重启后" says when, not where.
TIME_AFTER = phrases(r" ?(?![里中上的]|仓库|项目)[^,。;\n]{1,16}(?:时(?![间区长])|[前后](?![端台缀]))")
EXCLUDED_BEFORE = phrases(
    r"\b(?:(?:don'?t|do not|never|no need to|without) (?:touch|chang|modify|edit|updat)\w*(?: anything)?|not"
    r"|except"
    r"|instead of|rather than|leave|no changes?)(?: (?:in|to|for))?(?: the)? $",
    r"(?:(?:别|不要|不用|不必|无需|不)(?:去)?(?:动|改|碰|修改|管)|不是|除了) ?$",
)
EXCLUDED_AFTER = phrases(
    r" ?(?:那边|这边)?(?:先|暂时|就)?(?:别|不要|不用|不需要|不)(?:动|改|碰|修改|管)了?(?:$|[,。;! \n])",
    r" (?:is fine|stays|is unaffected|(?:doesn't|does not) need)\b",
)

# Words that stand before "repo" without naming one.
NOT_A_NAME = words("""
    a an and another any bare code correct current default demo each empty entire every existing first for
    from git github gitlab given her here his in it its local main me mono my new no of old on one or other
    our per please private public remote right same sample second some source target test that the their
    these this those to upstream us what which whole wrong your
""")
OUR_NAMES = words("octo-code octo-spec octospec")
REPO_SUFFIXES = words("service svc server backend frontend ios android sdk cli api app web gateway infra")
FOLDERS = words(
    "src lib app apps packages pkg cmd internal modules services vendor docs test tests node_modules"
)
FORGE = phrases(r"\bgit|bitbucket|codeberg")
PULL_REQUEST = phrases(r"/(?:pulls?|merge_requests)/\d")
FILE_NAME = phrases(r".*\.[a-z]\w{0,4}")
VERSIONED = phrases(r"[-_]?(?:v?\d+|next|legacy|old|new)")
HOMES = words("home users srv opt mnt tmp var root work workspace")

#include "engine/text/words/languages.h"

#include <absl/container/flat_hash_map.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <array>

#include "base/fixed_bytes.h"
#include "engine/text/folding.h"

namespace ctxvc::search {
namespace {

struct Description {
  const char* name;
  std::string_view function_words;
  UScriptCode script = USCRIPT_LATIN;
};

constexpr std::array<Description, kLanguageCount> kDescriptions = {{
    {"english",
     "a an the and or but if of to in on at by for with from as into about over after before "
     "between "
     "during through is are was were be been being am do does did doing done have has had having i "
     "me "
     "my mine we our us you your he him his she her hers it its they them their this that these "
     "those "
     "what which who whom whose when where why how can could would should will shall may might "
     "must "
     "not no so than then there here s t d ll m re ve don didn doesn isn any some all both each "
     "other "
     "such only also just very ever much many up out"},
    {"german",
     "der die das den dem des ein eine einen einem einer und oder aber nicht ist sind war waren "
     "bin "
     "habe hat haben hatte wird werden ich du er sie es wir ihr mein meine meinen meiner mir mich "
     "dein "
     "sein zu zum zur in im an am auf mit von vom für aus bei nach was wer wie wo wann warum "
     "welche "
     "welcher welches dass auch noch"},
    {"french",
     "le la les l un une des du de d et ou mais ne pas est sont était suis ai a avons avez ont été "
     "je j "
     "tu il elle nous vous ils elles mon ma mes ton son sa ses ce c cette ces à au aux en dans sur "
     "avec "
     "pour par que qu qui quoi quel quelle quels quelles quand comment pourquoi se s me m y"},
    {"spanish",
     "el la los las un una unos unas de del y o pero no es son era fue soy está están estoy he ha "
     "han "
     "yo tú ella nosotros mi mis tu su sus me te se le lo este esta ese esa a al en con por para "
     "que "
     "quién cuál cuáles dónde cuándo cómo cuánto muy"},
    {"italian",
     "il lo la i gli le l un uno una di del della dei delle e o ma non è sono era ho ha hanno io "
     "tu lui "
     "lei noi mio mia miei tuo suo sua mi ti si questo questa quel a al alla in nel nella con per "
     "da su "
     "che chi cosa quale qual dove quando come perché"},
    {"portuguese",
     "o a os as um uma de do da dos das e ou mas não é são era foi sou está estou tenho tem eu tu "
     "ele "
     "ela nós você meu minha meus seu sua me se este esta esse essa ao em no na nos nas com por "
     "para "
     "que quem qual quais onde quando como"},
    {"dutch",
     "de het een en of maar niet is zijn was waren ben heb heeft hebben had ik jij je hij zij ze "
     "wij we "
     "mijn jouw haar mij dit dat deze die te in op aan met van voor naar bij uit wat wie welke "
     "waar "
     "wanneer hoe waarom ook"},
    {"swedish",
     "en ett den det de och eller men inte är var har hade jag du han hon vi min mitt mina din mig "
     "att "
     "i på med av för till från om som vad vem vilken vilket när hur varför"},
    {"danish",
     "en et den det de og eller men ikke er var har havde jeg du han hun vi min mit mine din mig "
     "at i "
     "på med af for til fra om som hvad hvem hvilken hvor hvornår hvordan hvorfor"},
    {"norwegian",
     "en ei et den det de og eller men ikke er var har hadde jeg du han hun vi min mitt mine din "
     "meg å "
     "i på med av for til fra om som hva hvem hvilken hvor når hvordan hvorfor"},
    {"finnish",
     "ja tai mutta ei en on ovat oli olen olin minä sinä hän me minun sinun hänen minulla se tämä "
     "että "
     "kun kanssa mikä mitä kuka missä milloin miten miksi"},
    {"turkish",
     "bir ve veya ama değil ben sen o biz benim senin onun bana bu şu ile için gibi da de mi mı mu "
     "ne "
     "nedir neydi kim hangi nerede nasıl neden çok var yok"},
    {"romanian",
     "un o și sau dar nu este sunt era am are au fost eu tu el ea noi meu mea acest această de la "
     "în pe "
     "cu pentru din că ce cine care unde când cum"},
    {"hungarian",
     "a az egy és vagy de nem van volt vagyok én te ő mi ez hogy is meg mit ki melyik hol mikor "
     "hogyan "
     "miért nagyon"},
    {"indonesian",
     "yang dan atau tetapi tidak adalah ada saya aku kamu anda dia kami kita ini itu di ke dari "
     "dengan "
     "untuk pada apa siapa mana kapan bagaimana mengapa sudah"},
    {"russian",
     "и или но не а я ты он она оно мы вы они мой моя моё мои мою моего моей меня мне его её их "
     "это "
     "этот тот в во на с со к у о об по за из от для что кто как где когда почему какой какая "
     "какие "
     "был была было были есть ли же бы",
     USCRIPT_CYRILLIC},
    {"greek",
     "ο η το οι τα του της των τον την ένα μια και ή αλλά δεν είναι ήταν εγώ μου σου σε στο στη "
     "στην με "
     "για από να που τι ποιος πότε πώς",
     USCRIPT_GREEK},
    {"arabic",
     "في من إلى على عن مع و أو لا أن هو هي أنا هذا هذه الذي التي كان ما ماذا متى أين كيف هل",
     USCRIPT_ARABIC},
    {"hindi", "का की के को में से पर और या नहीं है हैं था थी मैं मैंने मेरा मेरी मेरे यह वह ने एक क्या कौन कब कहाँ कैसे",
     USCRIPT_DEVANAGARI},
    {"armenian", "և է են էր ես իմ այս այն որ ինչ ով երբ որտեղ", USCRIPT_ARMENIAN},
    {"tamil", "ஒரு நான் என் இது அது என்ன யார் எங்கே எப்போது", USCRIPT_TAMIL},
}};

// Those of Chinese, Japanese, Korean and Thai, which have no stemmer.
constexpr std::string_view kUnspacedFunctionWords =
    "的 了 在 是 和 与 與 我 你 他 她 它 们 們 我们 我的 这 這 那 哪 什么 什麼 吗 嗎 呢 吧 啊 谁 "
    "誰 时 中 为 于 对 后 前 一 个 個 "
    "一个 有 及 并 被 把 从 到 其 哪些 哪个 哪里 如何 多少 怎么 为什么 是否 自己 "
    "の は が を に で と も へ か から まで です ます した して ました でした でしたか ですか 私 "
    "何 なん どこ いつ これ それ その この "
    "은 는 이 가 을 를 에 의 도 와 과 서 요 다 나 내 제 뭐 에서 어요 니다 무엇 어디 언제 "
    "ที่ และ ของ ใน เป็น คือ มี ได้ ไม่ ฉัน ผม คุณ อะไร ไหน ครับ ค่ะ";

constexpr std::string_view kWeakWords =
    "remember recall remind mention mentioned say said tell told talk talked discuss discussed "
    "know "
    "conversation conversations earlier again kind type thing things something anything "
    "please thanks thank hello hi hey yes yeah ok okay sure great sorry bye let "
    "记得 提到 请问 谢谢 你好 好的 具体";

// The first word of each is the regular form of the others.
constexpr std::string_view kIrregularForms =
    "go went gone|take took taken|make made|buy bought|get got gotten|meet met|see saw seen|"
    "give gave given|win won|run ran|write wrote written|eat ate eaten|find found|feel felt|"
    "think thought|tell told|begin began begun|bring brought|build built|catch caught|"
    "choose chose chosen|come came|draw drew drawn|drive drove driven|fall fell fallen|"
    "fly flew flown|grow grew grown|hear heard|keep kept|know knew known|lose lost|pay paid|"
    "ride rode ridden|sell sold|send sent|sing sang sung|sleep slept|speak spoke spoken|"
    "spend spent|swim swam|teach taught|wear wore worn|break broke broken|hold held|say said|"
    "throw threw thrown|drink drank|steal stole stolen|forget forgot forgotten|"
    "child children|man men|woman women|person people|foot feet|tooth teeth|mouse mice";

constexpr std::string_view kSynonyms =
    "father dad daddy|mother mom mum mama|child kid son daughter|grandmother grandma|"
    "grandfather grandpa|partner wife husband boyfriend girlfriend|friend buddy pal|"
    "favorite favourite fav fave|color colour|movie film|photo picture pic|book novel read|"
    "song music tune|job work career|dog puppy pup|cat kitten|car vehicle|house home|"
    "food dish meal|trip travel visit vacation|buy purchase get|cost price|start begin|"
    "finish complete|like enjoy love|doctor physician|allergy allergic|sick ill|big large|small "
    "little|"
    "advice tip|problem issue trouble|goal aim plan dream";

// Visits the parts of `list` between separators.
template <typename Visit>
void for_each_in(std::string_view list, char separator, Visit visit) {
  while (!list.empty()) {
    const size_t end = std::min(list.find(separator), list.size());
    visit(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
}

using Groups = absl::flat_hash_map<uint64_t, std::string_view>;

// Maps each word to its group.
Groups groups_in(std::string_view list) {
  Groups groups;
  for_each_in(list, '|', [&](std::string_view group) {
    for_each_in(group, ' ', [&](std::string_view word) { groups[hash_of_word(word)] = group; });
  });
  return groups;
}

std::string_view group_of(const Groups& groups, uint64_t word) {
  const auto found = groups.find(word);
  return found != groups.end() ? found->second : "";
}

// The languages in which it is a function word.
Languages languages_of(uint64_t word) {
  static const auto kByWord = [] {
    absl::flat_hash_map<uint64_t, Languages> by_word;
    for (size_t i = 0; i < kLanguageCount; ++i) {
      for_each_in(kDescriptions.at(i).function_words, ' ',
                  [&](std::string_view each) { by_word[hash_of_word(each)].set(i); });
    }
    return by_word;
  }();
  const auto found = kByWord.find(word);
  return found != kByWord.end() ? found->second : Languages();
}

}  // namespace

const char* name_of(Language language) { return kDescriptions.at(raw(language)).name; }

Language latin_language_of(std::span<const Word> words) {
  constexpr size_t kWordsReadMax = 64;
  std::array<int, raw(Language::kRussian)> votes{};
  for (const Word& word : words.first(std::min(words.size(), kWordsReadMax))) {
    const Languages languages = languages_of(word.hash);
    for (size_t i = 0; languages.any() && i < votes.size(); ++i)
      votes.at(i) += languages[i] ? 1 : 0;
  }
  return static_cast<Language>(std::ranges::max_element(votes) - votes.begin());
}

std::optional<Language> language_by_script(std::string_view word) {
  const char32_t first = text::character_at(word, 0).code;
  if (first < 0x370) return std::nullopt;  // Greek starts there.
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(static_cast<UChar32>(first), &status);
  const auto* found = std::ranges::find(kDescriptions, script, &Description::script);
  if (found == kDescriptions.end() || script == USCRIPT_LATIN) return std::nullopt;
  return static_cast<Language>(found - kDescriptions.begin());
}

float weight_of_word(uint64_t word, Language latin) {
  static const Groups kUnspaced = groups_in(kUnspacedFunctionWords);
  static const Groups kWeak = groups_in(kWeakWords);
  const Languages languages = languages_of(word);
  const bool is_other_scripts = (languages >> raw(Language::kRussian)).any();
  if (languages[raw(latin)] || is_other_scripts || kUnspaced.contains(word)) return 0;
  return kWeak.contains(word) ? 0.2F : 1;
}

std::string_view regular_form_of(uint64_t word) {
  static const Groups kGroups = groups_in(kIrregularForms);
  const std::string_view group = group_of(kGroups, word);
  return group.substr(0, group.find(' '));
}

std::vector<std::string_view> synonym_groups() {
  std::vector<std::string_view> groups;
  for_each_in(kSynonyms, '|', [&](std::string_view group) { groups.push_back(group); });
  return groups;
}

}  // namespace ctxvc::search

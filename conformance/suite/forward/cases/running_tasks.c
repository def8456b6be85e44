/* Running with masks (CMF §5) and with skills (§9). */
#include "conformance/suite/forward/tiny/tiny.h"

#define CHOSEN .request = "'task':'chosen'"
#define AS_NEURONS .twin = "cmf/masked/neurons"
#define AS_OVERLAY .twin = "cmf/skills/overlay"
#define PROSE "'tokens':[10,11,10,11,11,10]"
#define CODE "'tokens':[21,20,20,21,20,21]"
#define WIDE "'tokens':[30,31,31,30,30,31]"

static const tiny_case masks[] = {
    {"cmf/masked/none-asked", "there is a default task, but the request names none", CMF_RUNTIME_MASK_BITS,
     TINY_MASK_NEURONS, AS_NEURONS},
    {"cmf/masked/neurons", "a mask turns off about half of 44 neurons", CMF_RUNTIME_MASK_BITS,
     TINY_MASK_NEURONS, CHOSEN},
    {"cmf/masked/unmeasured", "the default task's mask, whose quality is null", CMF_RUNTIME_MASK_WARNING,
     TINY_MASK_NEURONS, .request = "'task':'general'", AS_NEURONS},
    {"cmf/masked/heads", "a mask turns off about half of twelve heads", CMF_RUNTIME_MASK_BITS,
     TINY_MASK_HEADS, .arch = "'hidden_size':48,'num_attention_heads':12,'head_dim':4", CHOSEN, AS_NEURONS},
    {"cmf/masked/layers", "a mask turns off some of ten layers", CMF_RUNTIME_MASK_BITS, TINY_MASK_LAYERS,
     .arch = "'num_layers':10,'num_attention_heads':2,'num_kv_heads':1,'intermediate_size':12", CHOSEN,
     AS_NEURONS},
    {"cmf/masked/all", "a mask turns off neurons, heads and a layer", CMF_RUNTIME_MASK_BITS,
     TINY_MASK_NEURONS | TINY_MASK_HEADS | TINY_MASK_LAYERS, .arch = "'num_layers':3", CHOSEN, AS_NEURONS},
};

static const tiny_case overlays[] = {
    {"cmf/skills/none-asked", "the file has skills, but the request names none", CMF_RUNTIME_SKILL_OVERLAY,
     TINY_SKILLS, AS_OVERLAY},
    {"cmf/skills/overlay", "a skill replaces one layer's FFN, as does another that is not active",
     CMF_RUNTIME_SKILL_OVERLAY, TINY_SKILLS, .request = "'skill':'code'"},
    {"cmf/skills/any-tensor", "a skill replaces a norm, an attention matrix and one matrix of an FFN",
     CMF_RUNTIME_SKILL_OVERLAY, TINY_SKILLS, .request = "'skill':'wide'", AS_OVERLAY},
    {"cmf/skills/input-mask-off", "the skill has an input_mask_task, but the request names no task",
     CMF_RUNTIME_SKILL_OVERLAY, TINY_SKILLS | TINY_MASK_NEURONS, .request = "'skill':'code'"},
    {"cmf/skills/input-mask-on", "the skill runs under the mask that it names", CMF_RUNTIME_SKILL_OVERLAY,
     TINY_SKILLS | TINY_MASK_NEURONS, .request = "'skill':'code','task':'chosen'"},
};

static const tiny_case routes[] = {
    {"cmf/route/first", "the tokens suit the first skill", CMF_RUNTIME_SKILL_ROUTING, TINY_SKILLS,
     .request = PROSE, .op = &cf_operation_route},
    {"cmf/route/second", "the tokens suit the second skill", CMF_RUNTIME_SKILL_ROUTING, TINY_SKILLS,
     .request = CODE, .op = &cf_operation_route},
    {"cmf/route/by-basis", "the tokens suit the skill whose mean is farthest off, but along its basis",
     CMF_RUNTIME_SKILL_ROUTING, TINY_SKILLS, .request = WIDE, .op = &cf_operation_route},
};

static const tiny_case blends[] = {
    {"cmf/blend/two", "two skills that replace the same tensors", CMF_RUNTIME_SKILL_BLEND, TINY_SKILLS,
     .request = "'skills':[{'id':'prose','weight':0.375},{'id':'code','weight':0.625}]",
     .op = &cf_operation_blend},
    {"cmf/blend/partial",
     "two skills that replace different tensors, so each brings the backbone's for the other's",
     CMF_RUNTIME_SKILL_BLEND, TINY_SKILLS,
     .request = "'skills':[{'id':'prose','weight':0.5},{'id':'wide','weight':0.5}]",
     .op = &cf_operation_blend},
    {"cmf/blend/soft", "all three skills, weighted by how well each suits the tokens",
     CMF_RUNTIME_SKILL_BLEND, TINY_SKILLS, .request = CODE ",'temperature':1.5", .op = &cf_operation_blend},
};

void cf_family_running_tasks(cf_suite *suite)
{
    TINY_ADD_CASES(suite, masks, "cmf.forward.masks", "Task masks on neurons, heads and layers.", false);
    TINY_ADD_CASES(suite, overlays, "cmf.forward.skills", "Skills that replace the backbone's tensors.",
                   false);
    TINY_ADD_CASES(suite, routes, "cmf.routing",
                   "Choosing a skill. What phi is comes from upstream, not the spec.", false);
    TINY_ADD_CASES(suite, blends, "cmf.blending", "Soft blends of skills.", false);
}

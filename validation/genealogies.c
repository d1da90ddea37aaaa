/* Unlinked SNPs from the structured coalescent, for validation/migration-designs.R.
 *
 * A genealogy gives a SNP with a chance in proportion to its length, as rare mutation does, and the
 * SNP lies on a branch chosen by length. It shares no code with the package.
 */
#include <R.h>
#include <math.h>

enum { MOST_POPULATIONS = 16, COPIES = 20, MOST_LINEAGES = MOST_POPULATIONS * COPIES };

typedef struct {
  unsigned char carriers[MOST_POPULATIONS];
  int copies;
  double since, length;
} Branch;

static Branch branches[2 * MOST_LINEAGES];

static int pick(const double *weights, int count, double point) {
  int at = 0;
  while (at < count - 1 && (point -= weights[at]) >= 0) at++;
  return at;
}

/* Column i of `migration` has the rates at which a lineage in i moves. Returns the root's number. */
static int genealogy(int populations, const double *sizes, const double *migration) {
  int lineages[MOST_POPULATIONS][MOST_LINEAGES], count[MOST_POPULATIONS], next = 0;
  double leaving[MOST_POPULATIONS] = {0}, rates[MOST_POPULATIONS], time = 0;
  for (int i = 0; i < populations; i++) {
    for (int j = 0; j < populations; j++) leaving[i] += migration[i * populations + j];
    for (count[i] = 0; count[i] < COPIES; count[i]++) {
      branches[next] = (Branch){.copies = 1};
      branches[next].carriers[i] = 1;
      lineages[i][count[i]] = next++;
    }
  }
  while (next < 2 * populations * COPIES - 1) {
    double total = 0;
    for (int i = 0; i < populations; i++) {
      total += rates[i] = count[i] * (leaving[i] + (count[i] - 1) / (4 * sizes[i]));
    }
    time += exp_rand() / total;
    int i = pick(rates, populations, unif_rand() * total), at = unif_rand() * count[i];
    double point = unif_rand() * rates[i] / count[i];
    int lineage = lineages[i][at];
    lineages[i][at] = lineages[i][--count[i]];
    if (point < leaving[i]) {
      int j = pick(migration + i * populations, populations, point);
      lineages[j][count[j]++] = lineage;
      continue;
    }
    int *partner = &lineages[i][(int)(unif_rand() * count[i])];
    Branch *a = &branches[lineage], *b = &branches[*partner];
    a->length = time - a->since;
    b->length = time - b->since;
    branches[next] = (Branch){.copies = a->copies + b->copies, .since = time};
    for (int j = 0; j < populations; j++) branches[next].carriers[j] = a->carriers[j] + b->carriers[j];
    *partner = next++;
  }
  return next - 1;
}

/* Fills `snps`, populations x loci x 2, with SNPs of any frequency and then with SNPs above 5%.
 * Points are laid along a genealogy's branches at 1.5 times their mean total length, from a random
 * start, so that few genealogies get two. */
void unlinked_snps(int *populations, double *sizes, double *migration, int *loci, int *snps) {
  int found[2] = {0}, copies = *populations * COPIES;
  double spacing[2] = {0};
  GetRNGstate();
  for (int tree = -100; found[0] < *loci || found[1] < *loci; tree++) {
    int root = genealogy(*populations, sizes, migration);
    for (int kind = 0; kind < 2; kind++) {
      double point = unif_rand() * spacing[kind];
      for (Branch *branch = branches; branch < branches + root; branch++) {
        if (kind && 20 * fmin(branch->copies, copies - branch->copies) <= copies) continue;
        if (tree < 0) {
          spacing[kind] += 1.5 * branch->length / 100;
          continue;
        }
        for (point -= branch->length; point < 0 && found[kind] < *loci; point += spacing[kind]) {
          int *snp = snps + *populations * (kind * *loci + found[kind]++);
          for (int j = 0; j < *populations; j++) snp[j] = branch->carriers[j];
        }
      }
    }
  }
  PutRNGstate();
}

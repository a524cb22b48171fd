// Follows a libcu++ header that stands in for the standard one of the same name.
namespace std
{
using namespace ::cuda::std;
}

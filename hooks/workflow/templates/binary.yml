SPIRAL_URL: ${{ vars.SPIRAL_URL }}
SPIRAL_SHA256: ${{ vars.SPIRAL_SHA256 }}
SPIRAL_URL_TOKEN: ${{ secrets.SPIRAL_URL_TOKEN }}
JOB_SERVER: ${{ github.server_url }}
JOB_API: ${{ github.api_url }}
JOB_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}.git
JOB_USER: x-access-token
